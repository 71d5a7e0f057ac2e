#include "base/periodic.h"

#include "base/log.h"

namespace rayscope {

Periodic::Periodic(std::function<Clock::duration()> step)
    : step_(std::move(step)), thread_([this] { run(); }) {}

Periodic::~Periodic() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Periodic::wake() {
  const MutexLock lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

void Periodic::run() {
  while (true) {
    Clock::duration pause = 1s;
    try {
      pause = step_();
    } catch (const std::exception& error) {
      log_error("a background step failed: {}", error.what());
    }
    const MutexLock lock(mutex_);
    changed_.wait_for(mutex_, pause, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return woken_ || stopping_;
    });
    if (stopping_) return;
    woken_ = false;
  }
}

}  // namespace rayscope
