#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/ray_dialect.h"

namespace rayscope {

class KnownSecrets;

// The settings for decoding Ray's messages: the dialect, and which secrets to mask.
struct DecodeContext {
  static std::shared_ptr<KnownSecrets> make_empty_secrets();

  RayDialect dialect;
  bool show_env_vars = false;
  std::shared_ptr<KnownSecrets> secrets = make_empty_secrets();

  // Masks secrets. Use it on any text that may quote a runtime environment or one of its values.
  std::string mask(std::string_view text) const;
  // Masks a runtime environment, and adds its secrets to `secrets`. The result depends only on the
  // text, and not on the secrets known so far.
  std::string mask_runtime_env(std::string_view serialized) const;
};

}  // namespace rayscope
