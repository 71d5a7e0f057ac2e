#pragma once

#include "archive/objects/object_store.h"

namespace rayscope {

// An archive in the folder `root`, which may be on NFS. Symbolic links below it are not followed,
// since others may be able to write there. What it makes is for its user alone, unless `root` has
// the set-group-ID bit, in which case the group gets the rights that it has on `root`.
Objects make_folder_store(std::string root);

}  // namespace rayscope
