#pragma once

#include <mutex>

#include "model/known_secrets.h"
#include "model/log.h"
#include "state/live_cluster.h"

namespace rayscope {

// The one way into the recording for logs. It masks their secrets. Safe to use from any thread.
class LogRecorder {
 public:
  explicit LogRecorder(LiveCluster& cluster);

  // Returns where each chunk's file goes on.
  Result<std::vector<std::int64_t>> append(const std::string& folder, std::vector<LogChunk> chunks);
  // A line may come before the task whose runtime environment shows that it holds a secret.
  Status mask_secrets_learnt_late(Deadline deadline);

 private:
  Store& store_;
  KnownSecrets& secrets_;
  std::mutex mutex_;
  KnownSecrets::List masked_with_;  // null if a chunk may have missed a secret
  std::int64_t stale_appends_ = 0;
};

}  // namespace rayscope
