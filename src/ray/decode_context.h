#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/ray_dialect.h"

namespace rayscope {

class KnownSecrets;

// What decoding needs to know beside the bytes.
struct DecodeContext {
  static std::shared_ptr<KnownSecrets> no_secrets_yet();

  RayDialect dialect;
  bool show_env_vars = false;
  std::shared_ptr<KnownSecrets> secrets = no_secrets_yet();

  // For any text that may quote a runtime environment or one of its secrets.
  std::string mask(std::string_view text) const;
  // Learns its secrets too. Equal texts give equal results, whatever has been learnt.
  std::string mask_runtime_env(std::string_view serialized) const;
};

}  // namespace rayscope
