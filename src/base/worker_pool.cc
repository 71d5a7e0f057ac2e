#include "base/worker_pool.h"

#include <system_error>
#include <thread>

#include "base/clock.h"
#include "base/log.h"

namespace rayscope {

WorkerPool::~WorkerPool() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  jobs_.clear();
  job_ready_.notify_all();
  thread_ended_.wait(lock, [this] { return threads_ == 0; });
}

bool WorkerPool::submit(std::function<void()> job) {
  const std::scoped_lock lock(mutex_);
  const std::size_t unfinished = running_ + jobs_.size();
  if (stopping_ || unfinished >= max_threads_ + max_queued_) return false;
  if (unfinished >= threads_ && threads_ < max_threads_) {
    try {
      std::thread([this] { work(); }).detach();
      ++threads_;
    } catch (const std::system_error&) {
      return false;
    }
  }
  jobs_.push_back(std::move(job));
  job_ready_.notify_one();
  return true;
}

void WorkerPool::work() {
  std::unique_lock lock(mutex_);
  while (job_ready_.wait_for(lock, 10s, [this] { return stopping_ || !jobs_.empty(); }) &&
         !stopping_) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    ++running_;
    lock.unlock();
    try {
      job();
    } catch (const std::exception& error) {
      log_error("a background job failed: {}", error.what());
    }
    job = nullptr;
    lock.lock();
    --running_;
  }
  --threads_;
  thread_ended_.notify_all();
}

}  // namespace rayscope
