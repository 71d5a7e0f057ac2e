#pragma once

#include <cstddef>
#include <deque>
#include <functional>

#include "base/mutex.h"

namespace rayscope {

// Runs blocking jobs on threads that start on demand and end when idle.
class WorkerPool {
 public:
  WorkerPool(std::size_t max_threads, std::size_t max_queued)
      : max_threads_(max_threads), max_queued_(max_queued) {}
  // Drops the queued jobs and waits for the running ones.
  ~WorkerPool();

  // Returns false, and drops the job, if every thread is busy and the queue is full.
  [[nodiscard]] bool submit(std::function<void()> job);

 private:
  void work();
  // Returns an empty function when the calling thread should end.
  std::function<void()> next_job() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::size_t max_threads_;
  const std::size_t max_queued_;
  Mutex mutex_;
  ConditionVariable job_ready_;
  ConditionVariable thread_ended_;
  std::deque<std::function<void()>> jobs_ ABSL_GUARDED_BY(mutex_);
  std::size_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t running_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rayscope
