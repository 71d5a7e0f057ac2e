#pragma once

#include "doctor/snapshot.h"
#include "state/state_service.h"

// Finds out whether the tasks that may be in a deadlock are really blocked. No other task is
// examined.

namespace rayscope {

// A check that a user asked for looks at the live processes. A background check, or one of a
// recording, uses the evidence that the server has saved.
void gather_waits(StateService& state, bool is_asked_for, Deadline deadline, Snapshot& snapshot);

// The server calls this periodically to save that evidence. It takes no stacks, because that pauses
// a process.
Status record_wait_evidence(StateService& state, bool has_native_agents);

}  // namespace rayscope
