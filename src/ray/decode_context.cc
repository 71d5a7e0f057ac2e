#include "ray/decode_context.h"

#include "model/known_secrets.h"
#include "model/secrets.h"

namespace rayscope {

std::shared_ptr<KnownSecrets> DecodeContext::make_empty_secrets() {
  return std::make_shared<KnownSecrets>();
}

std::string DecodeContext::mask(std::string_view text) const {
  // Ray keeps only the end of a long task error, so the text after this may start inside a secret.
  constexpr std::string_view kTruncatedErrorPrefix = "User exception:\n";
  if (show_env_vars || text.size() < KnownSecrets::kShortest) return std::string(text);
  const KnownSecrets::List known = secrets->list();
  std::string masked = mask_secrets(text, *known);
  const std::size_t found = masked.find(kTruncatedErrorPrefix);
  if (found == std::string::npos) return masked;
  const std::size_t cut = found + kTruncatedErrorPrefix.size();
  const std::string_view error = std::string_view(masked).substr(cut);
  if (error.starts_with("ray::")) return masked;
  return masked.substr(0, cut) + mask_cut_start(error, *known);
}

std::string DecodeContext::mask_runtime_env(std::string_view serialized) const {
  if (serialized.size() < KnownSecrets::kShortest) return std::string(serialized);
  std::string masked = mask_secrets(serialized);
  if (masked == serialized) return masked;
  if (const auto runtime_env = parse_json(serialized)) secrets->learn(*runtime_env);
  return show_env_vars ? std::string(serialized) : masked;
}

}  // namespace rayscope
