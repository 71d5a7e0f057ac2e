#pragma once

// The tasks of a period by worker: each task if there are few, or else how busy each worker was.

#include "analysis/timeline.h"

namespace rayscope {

struct LaneOptions {
  Period period = kAllTime;  // a `from` of 0 stands for the start of the first task
  std::int64_t buckets = 300;
};

struct TaskSpan {
  std::string task_id;
  std::int64_t attempt = 0;
  std::string name;
  std::string state;
  Period time;  // only the moment of its end, if it has no start
};

// Each vector has an entry for each bucket of time.
struct LaneBuckets {
  std::vector<double> running;  // the mean number of tasks that ran
  std::vector<std::int64_t> ended;
  std::vector<std::int64_t> failed;
};

struct WorkerLane {
  std::string worker_id;  // empty for the tasks whose worker is not known
  std::string node_id;
  std::int64_t tasks = 0;
  std::vector<TaskSpan> spans;  // empty if the lanes are aggregated
  LaneBuckets buckets;          // empty unless they are
};

struct WorkerLanes {
  Period period;
  std::int64_t tasks = 0;    // includes those of the lanes that are left out
  std::int64_t workers = 0;  // includes those that are left out
  bool is_aggregated = false;
  std::vector<WorkerLane> lanes;  // of the busiest workers, ordered by node
};

// Each of `tasks` in the period is either in a lane, or counted in a warning.
// `tasks` must have been through StateService::prepare_tasks().
Result<Answer<WorkerLanes>> worker_lanes(StateService& state, const Selection& tasks,
                                         const LaneOptions& options, Deadline deadline);

}  // namespace rayscope
