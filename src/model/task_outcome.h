#pragma once

#include <string_view>

// Ray calls FAILED every attempt that did not finish. Not each of those is a failure of its code.

namespace rayscope {

// Error types.
inline constexpr std::string_view kCancelled = "TASK_CANCELLED";
inline constexpr std::string_view kJobEnded = "JOB_ENDED";
inline constexpr std::string_view kDriverDied = "DRIVER_DIED";

// How the error of a task starts whose owner, a worker, died. That worker's id follows.
inline constexpr std::string_view kOrphanedByWorker = "The worker that submitted it";

inline bool was_left_behind(std::string_view error_type) {
  return error_type == kJobEnded || error_type == kDriverDied;
}

inline bool counts_as_failure(std::string_view error_type, bool retried) {
  return !retried && error_type != kCancelled && !was_left_behind(error_type);
}

}  // namespace rayscope
