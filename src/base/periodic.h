#pragma once

#include <functional>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"

namespace rayscope {

// Runs a step on a thread of its own: at once, then again after each pause that the step returns.
class Periodic {
 public:
  explicit Periodic(std::function<Clock::duration()> step);
  // Waits for a step that is under way.
  ~Periodic();

  // Cuts the current or next pause short.
  void wake();

 private:
  void run();

  std::function<Clock::duration()> step_;
  Mutex mutex_;
  ConditionVariable changed_;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rayscope
