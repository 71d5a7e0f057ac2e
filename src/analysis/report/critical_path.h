#pragma once

#include "analysis/report/job_tasks.h"
#include "analysis/report/tick_grid.h"

namespace rayscope {

// Follows a job back from the task that ended last. Ray's events do not say which task made an
// argument, or what the driver waited for. So the step before a task is the task that ended last
// before it had its arguments.
class CriticalPath {
 public:
  explicit CriticalPath(const TickGrid& grid) : grid_(grid), last_to_end_(grid.size() + 1) {}

  void add(const JobTask& task);
  // Sets the report's critical_path, after_path_ms and path_tasks, but for their ids.
  void fill_in(JobReport& report) const;

 private:
  struct Task {
    std::size_t work = 0;
    std::int64_t ready_ms = 0;
    std::int64_t position = 0;
    Period running;  // `to` is 0 if there is no task
  };

  const Task* last_to_end_by(std::int64_t time_ms) const;

  const TickGrid& grid_;
  std::vector<Task> last_to_end_;  // by tick
};

}  // namespace rayscope
