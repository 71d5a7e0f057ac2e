#pragma once

#include <string>
#include <string_view>

#include "model/ray_version.h"
#include "model/secrets.h"

namespace rayscope {

// What decoding needs to know beside the bytes.
struct Intake {
  RayVersion ray_version;
  bool show_env_vars = false;

  // For any text that may quote a runtime environment.
  std::string mask(std::string_view text) const {
    return show_env_vars ? std::string(text) : mask_env_vars(text);
  }
};

}  // namespace rayscope
