#include "aws/credential_cache.h"

#include <absl/cleanup/cleanup.h>

namespace rayscope::aws {
namespace {

constexpr Millis kExpiryMargin = 5min;
constexpr Millis kIntervalWithoutExpiry = 5min;
constexpr Millis kShortestInterval = 2s;

Millis time_until_refresh(const Keys& keys) {
  if (keys.expires_ms == 0) return kIntervalWithoutExpiry;
  const Millis life(keys.expires_ms - unix_ms());
  return std::max({life - kExpiryMargin, life / 4, kShortestInterval});
}

}  // namespace

Result<Keys> CredentialCache::keys() {
  {
    const MutexLock lock(mutex_);
    if (Clock::now() < next_refresh_) return keys_;
    if (std::exchange(is_refreshing_, true)) {
      if (keys_ && (keys_->expires_ms == 0 || keys_->expires_ms > unix_ms())) return keys_;
      const auto has_ended = [this]()
                                 ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !is_refreshing_; };
      if (refreshed_.wait_for(mutex_, max_wait_, has_ended)) return keys_;
      return Error{ErrorKind::Unavailable, "no AWS credentials: their source has not answered yet"};
    }
  }
  return refresh();
}

Result<Keys> CredentialCache::refresh() {
  const absl::Cleanup end_refresh = [this] {
    const MutexLock lock(mutex_);
    is_refreshing_ = false;
    refreshed_.notify_all();
  };
  Result<Keys> found = find_();
  const MutexLock lock(mutex_);
  // After a failure, keys stay in use only until their expiry. Keys without one are dropped, since
  // the file that held them may have been removed on purpose.
  if (found) {
    keys_ = std::move(found);
  } else if (!keys_ || keys_->expires_ms <= unix_ms()) {
    keys_ = fail(ErrorKind::Unauthenticated, "no AWS credentials: {}", found.error().message);
  }
  last_refresh_ = Clock::now();
  next_refresh_ = after(keys_ ? time_until_refresh(*keys_) : kShortestInterval);
  return keys_;
}

void CredentialCache::refresh_soon() {
  const MutexLock lock(mutex_);
  next_refresh_ = std::min(next_refresh_, last_refresh_ + kShortestInterval);
}

}  // namespace rayscope::aws
