#pragma once

#include <functional>

#include "ray/tasks/pushed_tasks.h"
#include "ray/tasks/task_reads.h"
#include "store/store.h"

// Keeps count, in the store's facts, of what was lost on the way from Ray. From there
// note_stored_losses() adds it to answers, also after a restart and in a recording.

namespace rayscope {

Status record_pushed_losses(Store& store, const TaskEventLosses& losses);

// A read of all the GCS's tasks, once they are stored.
struct WholeTaskRead {
  TaskRead read;
  int gcs_pid = 0;  // from before the read; 0 if unknown
  bool tasks_are_pushed = false;
  std::function<Result<std::int64_t>()> count_drivers;  // that the cluster has ever had
};

// Returns how many attempts the store lacks of those that the GCS was given since it last started.
Result<std::int64_t> record_gcs_losses(Store& store, const WholeTaskRead& whole);

}  // namespace rayscope
