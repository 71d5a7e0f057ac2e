#pragma once

#include <string>

#include "base/result.h"

namespace rayscope {

// Where copies of archived runs and the indexes of archives are kept. It is made if it is missing,
// is on a local disk, and only this user can open it. Anything in it may be deleted at any time.
Result<std::string> archive_cache_folder();

}  // namespace rayscope
