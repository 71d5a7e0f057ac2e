#include "base/worker_pool.h"

#include <system_error>
#include <thread>

#include "base/clock.h"
#include "base/log.h"

namespace rayscope {

WorkerPool::~WorkerPool() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  jobs_.clear();
  job_ready_.notify_all();
  thread_ended_.wait(mutex_,
                     [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return threads_ == 0; });
}

bool WorkerPool::submit(std::function<void()> job) {
  const MutexLock lock(mutex_);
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

std::function<void()> WorkerPool::next_job() {
  job_ready_.wait_for(mutex_, 10s, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return stopping_ || !jobs_.empty();
  });
  if (stopping_ || jobs_.empty()) return nullptr;
  std::function<void()> job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

void WorkerPool::work() {
  const MutexLock lock(mutex_);
  while (std::function<void()> job = next_job()) {
    ++running_;
    mutex_.unlock();
    try {
      job();
    } catch (const std::exception& error) {
      log_error("a background job failed: {}", error.what());
    }
    job = nullptr;  // what it captured is destroyed without the lock too
    mutex_.lock();
    --running_;
  }
  --threads_;
  thread_ended_.notify_all();
}

}  // namespace rayscope
