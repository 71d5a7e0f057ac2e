#pragma once

#include <string_view>

namespace rayscope {

std::string_view rayscope_version();

}  // namespace rayscope
