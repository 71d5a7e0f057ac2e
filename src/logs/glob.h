#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

// The glob that matches exactly `name`.
std::string escape_glob(std::string_view name);

// Matches a name without looking at a disk, as recorded logs need. `**` is any run of folders.
bool glob_matches(std::string_view glob, std::string_view name);

// Refuses a name or glob that is absolute or climbs out of its folder.
Status check_inside_log_folder(std::string_view name);

}  // namespace rayscope
