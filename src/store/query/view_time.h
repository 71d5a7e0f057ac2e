#pragma once

#include <cstdint>

namespace rayscope {

// The time from which the store is seen.
struct ViewTime {
  std::int64_t now_ms = 0;
  // The recording has ended at `now_ms`, so whatever is live in it was interrupted.
  bool interrupted = false;
};

}  // namespace rayscope
