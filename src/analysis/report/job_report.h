#pragma once

#include "analysis/period.h"
#include "state/state_service.h"

// Where the wall time of one job went. docs/report.md explains the figures.

namespace rayscope {

// What the job's time waits for, when it is not spent in its tasks.
enum class Delay : std::uint8_t {
  Resources,    // the cluster had no room
  Environment,  // a runtime environment was being set up
  WorkerStart,
  Scheduling,  // there was room, and tasks were on their way to it
  Actor,       // no task worked, and calls waited for their actors
  Arguments,
  Driver,  // no task ran or waited
  JobStart,
  Library,        // Train or Serve worked, which leaves no task events
  DriverOrServe,  // as Driver, while another job's replicas were alive, which the job may have
                  // called
  Unrecorded,
};
inline constexpr std::size_t kDelays = static_cast<std::size_t>(Delay::Unrecorded) + 1;

// The tasks of one function, or of one operator of Ray Data. Times are in milliseconds.
struct Work {
  std::string name;
  std::string function;
  // What its tasks are called, which selects them. For some, only their functions do.
  std::set<std::string> task_names;
  std::set<std::string> functions;
  bool has_unlisted_names = false;
  bool is_operator = false;
  bool is_of_actors = false;
  Amounts request;   // of its first task, or of that one's actor
  Json runtime_env;  // of its first task
  std::int64_t tasks = 0;
  TaskTimes times;
  std::int64_t longest_ms = 0;  // unlike `times`, these two know the tasks that are still running
  std::string longest_task_id;
  std::int64_t longest_position = 0;
  std::optional<double> own_code_ms;  // the mean of a tiny task, without Ray's work around it
  double share = 0;                   // of the cluster, which its first task holds

  // Parts of the job's wall time. They do not overlap.
  double running_ms = 0;
  double retried_ms = 0;  // in attempts that failed and were tried again
  double waiting_for_room_ms = 0;
  double scheduling_ms = 0;
  double waiting_for_actor_ms = 0;
  double reaching_actor_ms = 0;  // in waits so brief that they are only a call's way to its actor
  double lacking_a_node_ms = 0;  // the part of waiting_for_room_ms with no node large enough
  std::string lost_node_id;      // a node whose end left its tasks with none
  // The part of `running_ms` for which the rest of the cluster stood idle.
  double alone_ms = 0;
  double outliers_alone_ms = 0;  // the same for its unusually long tasks, which alone_ms leaves out

  double busy_ms = 0;  // the wall time in which any of its tasks ran, shared with other functions
  double task_ms = 0;  // the time that its tasks ran, added up
  std::int64_t retries = 0;
  std::int64_t outliers = 0;
};

inline double tasks_at_a_time(const Work& work) {
  return work.busy_ms > 0 ? work.task_ms / work.busy_ms : 0;
}

struct NodeSize {
  std::string node_id;
  std::int64_t end_ms = 0;
  Amounts totals;
};

// A node on which a function's tasks took much longer than on the others.
struct SlowNode {
  std::string node_id;
  std::size_t work = 0;
  std::int64_t median_ms = 0;
  std::int64_t others_median_ms = 0;
  double lost_ms = 0;  // a part of the work's running_ms
};

// What a function or a class of actors reserved, and what its processes were measured to use.
struct Reserved {
  std::string name;
  std::optional<std::size_t> work;  // nothing for a class
  std::int64_t count = 0;           // of tasks or actors
  Amounts request;
  Amounts mean;  // only of what was measured
  Amounts peak;
  std::optional<Amounts> fitting;  // only if it is less than the request
  double fitting_share = 0;
};

// The tasks of one function that are on the critical path.
struct PathStep {
  std::size_t work = 0;
  std::int64_t tasks = 0;
  std::int64_t before_ms = 0;  // between the step before and their submission
  std::int64_t waited_ms = 0;
  std::int64_t ran_ms = 0;
};

// A task on the critical path. A parent may be on it twice: before and after its children.
struct PathTask {
  std::size_t work = 0;
  std::int64_t position = 0;
  std::int64_t ready_ms = 0;
  Period running;
  std::string task_id;
  std::int64_t attempt = 0;
  std::string worker_id;
};

struct Loss {
  std::string_view code;
  std::string subject;
  double lost_ms = 0;
  std::string summary;
  std::string advice;
  std::string command_hint;  // a sentence that names a command, for the readers who have no links
};

struct CompetingJob {
  std::string job_id;
  double mean_share = 0;  // of the cluster, over the job's time
};

struct JobReport {
  std::string job_id;
  std::string name;  // its submission id, or else its id
  std::string status;
  std::string entrypoint;
  Json runtime_env;
  Period period;
  bool is_live = false;
  std::int64_t tick_ms = 1;
  std::int64_t bookkeeping_tasks = 0;
  bool may_lack_tasks = false;

  Amounts cluster;                                   // what the nodes had that were alive meanwhile
  std::map<std::string, std::string> node_names;     // by id
  std::multimap<std::int64_t, NodeSize> node_sizes;  // by the time at which the node joined
  std::vector<CompetingJob> competitors;             // largest first

  std::vector<Work> work;
  std::array<double, kDelays> delays{};  // these and the works' running and retried times add up
  std::vector<SlowNode> slow_nodes;
  std::vector<Reserved> reserved;
  std::vector<PathStep> critical_path;
  std::vector<PathTask> path_tasks;  // the longest of them, in the order of time
  std::int64_t after_path_ms = 0;
  std::vector<Loss> losses;  // largest first

  double& delay(Delay kind) { return delays.at(static_cast<std::size_t>(kind)); }
  double delay(Delay kind) const { return delays.at(static_cast<std::size_t>(kind)); }
};

// `job` is an id or a submission id. An empty one is the latest job that has tasks.
Result<Answer<JobReport>> report_job(StateService& state, std::string_view job, Deadline deadline);

}  // namespace rayscope
