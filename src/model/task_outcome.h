#pragma once

#include <string_view>

// Ray marks every attempt that did not finish as FAILED, even if its code did nothing wrong.

namespace rayscope {

// Error types.
inline constexpr std::string_view kCancelled = "TASK_CANCELLED";
inline constexpr std::string_view kJobEnded = "JOB_ENDED";
inline constexpr std::string_view kDriverDied = "DRIVER_DIED";

// The start of the error message of a task whose owning worker died. That worker's id follows.
inline constexpr std::string_view kOrphanedByWorker = "The worker that submitted it";

// Whether the task was still unfinished when its job ended.
inline bool was_left_behind(std::string_view error_type) {
  return error_type == kJobEnded || error_type == kDriverDied;
}

inline bool counts_as_failure(std::string_view error_type, bool retried) {
  return !retried && error_type != kCancelled && !was_left_behind(error_type);
}

}  // namespace rayscope
