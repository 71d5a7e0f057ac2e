#include "base/version.h"

namespace rayscope {

std::string_view rayscope_version() {
  return RAYSCOPE_VERSION;
}

}  // namespace rayscope
