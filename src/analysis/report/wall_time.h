#pragma once

#include "analysis/report/job_tasks.h"
#include "analysis/report/tick_grid.h"

namespace rayscope {

// Shares out the wall time of a job. Each tick goes to the tasks that ran in it, in proportion to
// what they held, except for the part of the cluster that waiting tasks could have used. That part
// goes to what they waited for.
class WallTime {
 public:
  WallTime(StateView& view, JobTasks& tasks, const TickGrid& grid, JobReport& report);

  // Call this with every task, and then call share_out().
  void add(const JobTask& task);
  // Fills in the report's delays, competitors and slow nodes, and the times of its work.
  void share_out();

 private:
  struct Weights;
  struct Launch {
    std::int64_t time_ms = 0;
    std::string node_id;
  };
  using Launches = boost::unordered_flat_map<std::string, Launch>;  // by worker id

  void add_surroundings();
  void add_start_ups();
  void add_set_ups(const Launches& launches);
  void add_libraries();
  void weigh(std::size_t tick, Weights& weights);
  Delay cause_of_idleness(std::size_t tick) const;

  StateView& view_;
  JobTasks& tasks_;
  const TickGrid& grid_;
  JobReport& report_;
  // These are shares of the cluster.
  Level capacity_{grid_};
  Level running_{grid_};
  Level running_functions_{grid_};  // without actors' calls, whose actors hold the resources
  Level ready_{grid_};
  Level lacking_a_node_{grid_};  // the part of ready_ that no node is large enough for
  Level held_by_actors_{grid_};
  Level held_by_other_jobs_{grid_};
  // These are counts.
  Level ready_tasks_{grid_};
  Level queued_calls_{grid_};
  Level lacking_arguments_{grid_};
  Level blocked_parents_{grid_};
  Level setting_up_{grid_};
  Level starting_workers_{grid_};
  Level libraries_{grid_};
  Level others_replicas_{grid_};
};

}  // namespace rayscope
