#pragma once

#include <deque>
#include <span>

#include "base/mutex.h"
#include "store/store.h"

namespace rayscope {

// Writes the updates of many threads in transactions of a bounded size. Small batches share
// the cost of a commit, and a large one lets other writes in between its parts.
class TaskQueue {
 public:
  explicit TaskQueue(Store& store) : store_(store) {}

  // Returns once they are stored. After a failure, some may be.
  Status apply(std::span<const TaskUpdate> updates);

 private:
  struct Caller {
    std::span<const TaskUpdate> left;
    Status status;
  };

  // Writes one transaction for the callers that have waited longest. It releases the mutex
  // meanwhile.
  void write_next() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Store& store_;
  Mutex mutex_;
  ConditionVariable written_;
  std::deque<Caller*> callers_ ABSL_GUARDED_BY(mutex_);
  bool is_writing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rayscope
