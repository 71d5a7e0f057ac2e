#pragma once

#include "store/store.h"

namespace rayscope {

// An owner that lives reports a task's true end within this time.
inline constexpr std::int64_t kTimeToReportAnEndMs = 2500;

struct OrphanCheck {
  std::int64_t as_of_ms = 0;  // up to when the store has what was reported of tasks
  std::string task_id;        // if set, no other task is looked at
  // For a cluster that is shutting down: only ended jobs count, and at once.
  bool only_jobs = false;
};

// Nobody reports the end of a task whose owner has died. This gives each such task the end that its
// worker saw, or fails it if its worker, node, owner or job is gone. A reported end replaces
// either.
Status end_orphaned_tasks(Store& store, const OrphanCheck& check);

// The tasks that stand for drivers which have exited without having reported so.
Result<std::vector<std::string>> unreported_driver_ends(Store& store, std::int64_t as_of_ms);

}  // namespace rayscope
