#include "base/periodic.h"

#include "base/log.h"

namespace rayscope {

Periodic::Periodic(std::function<Clock::duration()> step)
    : step_(std::move(step)), thread_([this] { run(); }) {}

Periodic::~Periodic() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Periodic::wake() {
  const std::scoped_lock lock(mutex_);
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
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [this] { return woken_ || stopping_; });
    if (stopping_) return;
    woken_ = false;
  }
}

}  // namespace rayscope
