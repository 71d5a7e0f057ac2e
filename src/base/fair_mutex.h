#pragma once

#include <cstdint>

#include "base/mutex.h"

namespace rayscope {

// A mutex that threads get in the order in which they asked for it. With an ordinary mutex, a
// thread that locks again and again can keep the others out for seconds.
class ABSL_LOCKABLE FairMutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    const std::uint64_t ticket = next_ticket_++;
    while (turn_ != ticket) turn_changed_.wait(mutex_);
  }

  void unlock() ABSL_UNLOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    ++turn_;
    turn_changed_.notify_all();
  }

 private:
  Mutex mutex_;
  ConditionVariable turn_changed_;
  std::uint64_t next_ticket_ ABSL_GUARDED_BY(mutex_) = 0;
  std::uint64_t turn_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace rayscope
