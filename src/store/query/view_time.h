#pragma once

#include <cstdint>

namespace rayscope {

// The time at which a query sees the store: now, or the end of a recording that has ended.
struct ViewTime {
  std::int64_t now_ms = 0;
  // The recording has ended at `now_ms`, so whatever is live in it was interrupted.
  bool interrupted = false;
};

}  // namespace rayscope
