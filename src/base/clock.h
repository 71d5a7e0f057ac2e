#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace rayscope {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using Millis = std::chrono::milliseconds;

inline Deadline after(Clock::duration wait) {
  return Clock::now() + wait;
}

// Returns `deadline`, or the time `wait` from now if that comes first.
inline Deadline sooner(Deadline deadline, Clock::duration wait) {
  return std::min(deadline, after(wait));
}

inline Millis time_left(Deadline deadline) {
  return std::max(0ms, std::chrono::ceil<Millis>(deadline - Clock::now()));
}

inline std::int64_t to_ms(Clock::duration duration) {
  return std::chrono::duration_cast<Millis>(duration).count();
}

inline std::int64_t unix_ms() {
  return to_ms(std::chrono::system_clock::now().time_since_epoch());
}

}  // namespace rayscope
