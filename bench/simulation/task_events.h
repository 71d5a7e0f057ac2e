#pragma once

#include <memory>

#include "simulation/cluster.h"

namespace rayscope::simulation {

// How far a task gets. Of the tasks that end, a fifth are actor calls, and one in a hundred fails.
enum class TaskStage : std::uint8_t { Queued, Running, Ended };

// `by_owner` and `by_workers` are serialised AddEventsRequests.
struct TaskReports {
  std::string by_owner;
  std::string by_workers;
  std::string last_task_id;
};

// Makes the events that Ray's processes send for a task: its definition and states from the owner,
// and its start, log offsets and three profile spans from the worker.
class TaskEvents {
 public:
  explicit TaskEvents(ClusterSize size);
  ~TaskEvents();

  TaskReports next(int count, TaskStage stage);
  // Returns a finished task, serialised as the GCS's table holds it.
  std::string next_for_gcs();

 private:
  class Generator;
  std::unique_ptr<Generator> generator_;
};

}  // namespace rayscope::simulation
