#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>

namespace rayscope {

// Runs blocking jobs on threads that start on demand and end when idle.
class WorkerPool {
 public:
  WorkerPool(std::size_t max_threads, std::size_t max_queued)
      : max_threads_(max_threads), max_queued_(max_queued) {}
  // Drops the queued jobs and waits for the running ones.
  ~WorkerPool();

  // False if every thread is busy and the queue is full.
  [[nodiscard]] bool submit(std::function<void()> job);

 private:
  void work();

  const std::size_t max_threads_;
  const std::size_t max_queued_;
  std::mutex mutex_;
  std::condition_variable job_ready_;
  std::condition_variable thread_ended_;
  std::deque<std::function<void()>> jobs_;
  std::size_t threads_ = 0;
  std::size_t running_ = 0;
  bool stopping_ = false;
};

}  // namespace rayscope
