#pragma once

#include "ray/tasks/task_reads.h"
#include "state/notes.h"
#include "store/store.h"

// An older Ray pushes every task, but gives some of their details only to the GCS. The server reads
// them from there, and these functions let an answer say which it may have missed.

namespace rayscope {

// What a worker has pushed, it has reported to the GCS within this time.
inline constexpr Millis kGcsReportLag = 2s;

bool is_task_detail(const Column* column);

// `read` is a read of all the GCS's tasks, which must have been stored already.
Status record_read_of_details(Store& store, const TaskRead& read, std::int64_t began_ms);

Status note_unread_details(Store& store, Deadline deadline, Notes& notes);

}  // namespace rayscope
