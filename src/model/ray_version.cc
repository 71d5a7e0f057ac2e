#include "model/ray_version.h"

#include "base/text.h"

namespace rayscope {

RayVersion RayVersion::parse(std::string_view text) {
  const auto parts = split(text, '.');
  if (parts.size() < 2) return {};
  return {static_cast<int>(parse_int(parts[0]).value_or(0)),
          static_cast<int>(parse_int(parts[1]).value_or(0))};
}

}  // namespace rayscope
