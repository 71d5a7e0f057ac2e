#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The table task_steps, which counts the attempts that ended in each step of time. Retention leaves
// it alone, so a chart from it is exact for as long as the recording lasts.

namespace rayscope {

class Connection;

inline constexpr std::int64_t kShortestTaskStepMs = 1000;

struct TaskStep {
  std::int64_t time_ms = 0;  // when the step begins
  std::int64_t finished = 0;
  std::int64_t failed = 0;  // without the attempts that were retried, cancelled or left behind
};

// `job` is an id in the strings table. The counts may be negative.
void add_task_step(Connection& connection, std::int64_t job, const TaskStep& change);

// The steps from this time on, of all jobs or of those with these ids in the strings table.
std::vector<TaskStep> read_task_steps(Connection& connection, std::int64_t from_ms,
                                      const std::optional<std::vector<std::int64_t>>& jobs);

// Joins old steps into longer ones, whose lengths double. No step becomes longer than 1/256 of its
// age, so a chart that ends now and has fewer steps than that loses nothing.
void thin_task_steps(Connection& connection, std::int64_t now_ms);

// Counts the steps of the jobs that task_counts no longer names under no job.
void fold_steps_of_uncounted_jobs(Connection& connection);

}  // namespace rayscope
