#pragma once

#include <algorithm>
#include <deque>

#include "base/clock.h"

namespace rayscope {

struct Flow {
  double total = 0;
  double per_second = 0;
};

// The speed of a growing total, averaged over its last few readings.
class RateMeter {
 public:
  // Ray's dashboards expect speeds over seven readings, which is 30 s.
  explicit RateMeter(std::size_t window = 7) : window_(window) {}

  Flow update(Clock::time_point now, double total) {
    readings_.emplace_back(now, total);
    if (readings_.size() > window_) readings_.pop_front();
    const auto [then, earlier] = readings_.front();
    const double seconds = std::chrono::duration<double>(now - then).count();
    // A total falls when a device goes away.
    return {total, seconds > 0 ? std::max(0.0, total - earlier) / seconds : 0};
  }

 private:
  std::size_t window_;
  std::deque<std::pair<Clock::time_point, double>> readings_;
};

}  // namespace rayscope
