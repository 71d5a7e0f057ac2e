#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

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
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rayscope
