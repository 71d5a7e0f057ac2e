#pragma once

#include <compare>
#include <string_view>

namespace rayscope {

struct RayVersion {
  int major = 0;
  int minor = 0;

  // "2.54.0" and "3.0.0.dev0" read; anything else gives 0.0.
  static RayVersion parse(std::string_view text);
  auto operator<=>(const RayVersion&) const = default;
};

inline constexpr RayVersion kOldestSupportedRay{2, 54};

}  // namespace rayscope
