#pragma once

#include <functional>

#include "aws/keys.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/result.h"

namespace rayscope::aws {

// Holds AWS keys, and refreshes them before they expire. Safe to use from any thread.
class CredentialCache {
 public:
  explicit CredentialCache(std::function<Result<Keys>()> find, Millis max_wait = 30s)
      : find_(std::move(find)), max_wait_(max_wait) {}

  // The first caller to see that a refresh is due makes it. Meanwhile, the others get the present
  // keys if those are still valid, and otherwise wait up to `max_wait` for the new ones.
  Result<Keys> keys();
  // Call this after AWS has refused the keys.
  void refresh_soon();

 private:
  Result<Keys> refresh() ABSL_LOCKS_EXCLUDED(mutex_);

  const std::function<Result<Keys>()> find_;
  const Millis max_wait_;
  Mutex mutex_;
  ConditionVariable refreshed_;
  Result<Keys> keys_ ABSL_GUARDED_BY(mutex_) = Error{ErrorKind::Unauthenticated,
                                                     "no AWS credentials have been found yet"};
  bool is_refreshing_ ABSL_GUARDED_BY(mutex_) = false;
  Deadline next_refresh_ ABSL_GUARDED_BY(mutex_);
  Deadline last_refresh_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope::aws
