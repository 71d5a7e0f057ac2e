#pragma once

#include "base/clock.h"

namespace rayscope {

// Says how long repeated work should rest, so that it takes a fixed share of the time.
//
// A run may be slow because something stood still, such as a frozen process or a network disk. A
// rest of many times that would leave answers stale for minutes after the trouble has passed. So a
// run counts for at most what is plausible, or for twice as much as the run before it.
class Pacer {
 public:
  explicit Pacer(int rest_per_work) : rest_per_work_(rest_per_work) {}

  Clock::duration rest_after(Clock::duration took, Clock::duration plausible) {
    counted_ = std::min(took, std::max(plausible, 2 * counted_));
    return counted_ * rest_per_work_;
  }

 private:
  int rest_per_work_;
  Clock::duration counted_{};
};

}  // namespace rayscope
