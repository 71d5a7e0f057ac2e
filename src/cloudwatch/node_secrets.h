#pragma once

#include <functional>
#include <set>

#include "base/mutex.h"
#include "model/known_secrets.h"

namespace rayscope::cloudwatch {

// The JSON of each runtime environment that is in use on this node.
using RuntimeEnvReader = std::function<Result<std::vector<std::string>>()>;

// The values that must not leave this node: the cluster's token, and the secrets in the node's own
// environment and in its runtime environments. Safe to use from any thread.
class NodeSecrets {
 public:
  NodeSecrets(std::string_view token, RuntimeEnvReader read_runtime_envs);

  // Learns the secrets of new runtime environments. Those of ended environments stay known.
  Status refresh();
  KnownSecrets::List list() const { return known_.list(); }

 private:
  const RuntimeEnvReader read_runtime_envs_;
  KnownSecrets known_;
  Mutex mutex_;
  std::set<std::uint64_t> hashes_of_last_read_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope::cloudwatch
