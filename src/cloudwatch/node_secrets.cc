#include "cloudwatch/node_secrets.h"

#include <unistd.h>

#include "base/text.h"

namespace rayscope::cloudwatch {

NodeSecrets::NodeSecrets(std::string_view token, RuntimeEnvReader read_runtime_envs)
    : read_runtime_envs_(std::move(read_runtime_envs)) {
  known_.keep_for_good(token);
  // Workers inherit the same variables from the raylet.
  Json inherited;
  auto& variables = inherited.emplace_object()["env_vars"].emplace_object();
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  known_.learn(inherited);
}

Status NodeSecrets::refresh() {
  TRY_ASSIGN(const auto texts, read_runtime_envs_());
  const MutexLock lock(mutex_);
  std::set<std::uint64_t> hashes;
  for (const std::string& text : texts) {
    const std::uint64_t hash = stable_hash(text);
    hashes.insert(hash);
    if (hashes_of_last_read_.contains(hash)) continue;
    if (const auto runtime_env = parse_json(text)) known_.learn(*runtime_env);
  }
  hashes_of_last_read_ = std::move(hashes);
  return {};
}

}  // namespace rayscope::cloudwatch
