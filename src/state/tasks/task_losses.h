#pragma once

#include <functional>

#include "ray/tasks/pushed_tasks.h"
#include "ray/tasks/task_reads.h"
#include "store/store.h"

// Counts the task events that were lost on the way from Ray. The counts are kept in the store's
// facts, so note_stored_losses() can add them to answers after a restart and in a recording too.

namespace rayscope {

Status record_pushed_losses(Store& store, const TaskEventLosses& losses);

// A read of all the GCS's tasks, which must have been stored already.
struct WholeTaskRead {
  TaskRead read;
  int gcs_pid = 0;  // from before the read; 0 if unknown
  bool tasks_are_pushed = false;
  std::function<Result<std::int64_t>()> count_drivers;  // all that the cluster has ever had
};

// Returns how many attempts the store lacks of those that the GCS was given since it last started.
Result<std::int64_t> record_gcs_losses(Store& store, const WholeTaskRead& whole);

}  // namespace rayscope
