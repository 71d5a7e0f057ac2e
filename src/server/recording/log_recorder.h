#pragma once

#include "base/mutex.h"
#include "model/known_secrets.h"
#include "model/log.h"
#include "state/live_cluster.h"

namespace rayscope {

// Every log goes into the recording through this class, which masks its secrets. Safe to use from
// any thread.
class LogRecorder {
 public:
  explicit LogRecorder(LiveCluster& cluster);

  // Returns the next offset of each chunk's file.
  Result<std::vector<std::int64_t>> append(const std::string& folder, std::vector<LogChunk> chunks);
  // Masks the recent logs again, because a line may arrive before the task whose runtime
  // environment shows that it holds a secret.
  Status mask_secrets_learnt_late(Deadline deadline);

 private:
  Store& store_;
  KnownSecrets& secrets_;
  Mutex mutex_;
  KnownSecrets::List masked_with_
      ABSL_GUARDED_BY(mutex_);  // null if a chunk may have missed a secret
  std::int64_t stale_appends_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
