#pragma once

#include "archive/objects/object_store.h"

namespace rayscope {

// `prefix` is empty or a valid key.
Objects make_s3_store(std::string bucket, std::string prefix);

}  // namespace rayscope
