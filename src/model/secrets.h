#pragma once

#include <string>
#include <string_view>

namespace rayscope {

inline constexpr std::string_view kMask = "<hidden>";

// Hides the values of every `env_vars` mapping in `text`. It reads JSON, JSON escaped inside JSON
// and Python's repr, because Ray also quotes runtime environments in errors and events. What
// follows a mapping that it cannot read to the end is hidden whole.
std::string mask_env_vars(std::string_view text);

}  // namespace rayscope
