#pragma once

#include "store/store.h"

namespace rayscope {

// A live owner reports the end of a task within this time.
inline constexpr std::int64_t kTimeToReportAnEndMs = 2500;

struct OrphanCheck {
  std::int64_t as_of_ms = 0;  // the store has all task events from before this time
  std::string task_id;        // if set, only this task is checked
  // For a cluster that is shutting down. Only the end of a job ends its tasks, and without a wait.
  bool only_jobs = false;
};

// A task's end is reported by its owner, the process that submitted it. If the owner has died, this
// gives the task the end that its worker saw. Otherwise it fails the task if its worker, node,
// owner or job is gone. An end that Ray reports later replaces the inferred one.
Status end_orphaned_tasks(Store& store, const OrphanCheck& check);

// Returns the ids of the driver tasks that are still live although their job has ended.
Result<std::vector<std::string>> unreported_driver_ends(Store& store, std::int64_t as_of_ms);

}  // namespace rayscope
