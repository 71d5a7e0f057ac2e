#pragma once

#include <absl/base/thread_annotations.h>

#include <condition_variable>
#include <mutex>

// The standard library's locks, with the annotations that Clang's thread-safety analysis needs.
// Mark what a mutex protects with ABSL_GUARDED_BY(mutex_), and functions that expect it to be held
// with ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_). `make lint` runs the analysis.

namespace rayscope {

class ABSL_LOCKABLE Mutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }

 private:
  std::mutex mutex_;
};

// Holds a Mutex, or any other annotated mutex, until the end of the scope.
template <typename Lockable>
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Lockable& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex_.lock();
  }
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;

 private:
  Lockable& mutex_;
};

// Waits take the held Mutex itself. A predicate that reads guarded members needs the annotation
// ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_), because the analysis treats a lambda as its own function.
using ConditionVariable = std::condition_variable_any;

}  // namespace rayscope
