#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <span>

#include "store/store.h"

namespace rayscope {

// Brings the updates of many threads to the store in transactions of one size. Small batches share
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

  void write_next(std::unique_lock<std::mutex>& lock);

  Store& store_;
  std::mutex mutex_;
  std::condition_variable written_;
  std::deque<Caller*> callers_;
  bool is_writing_ = false;
};

}  // namespace rayscope
