#pragma once

// The cluster at a past time, as far as the store knows it.

#include "state/state_service.h"

namespace rayscope {

// The attempts of one name.
struct TasksAtWork {
  std::string name;
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  std::int64_t longest_ms = 0;  // for how long the oldest running one had run by then
  std::string longest_task_id;
};

struct Moment {
  std::int64_t time_ms = 0;
  SampleTable nodes;
  SampleTable resources;
  SampleTable processes;  // the busiest; a worker is named after its actor or the task that it ran
  Records jobs;           // those that ran: job_id, submission_id and entrypoint
  std::vector<TasksAtWork> tasks;                            // the names with the most come first
  std::vector<std::pair<std::string, std::int64_t>> actors;  // counts by class, likewise
  std::int64_t running_tasks = 0;                            // of all names
  std::int64_t waiting_tasks = 0;
};

// `time` is what parse_time_span() takes, and `sort` is the figure that makes a process busy. Fails
// for a time outside the cluster's life.
Result<Answer<Moment>> moment_at(StateService& state, std::string_view time, std::string_view sort,
                                 Deadline deadline);

}  // namespace rayscope
