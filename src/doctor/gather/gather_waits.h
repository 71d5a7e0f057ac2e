#pragma once

#include "doctor/snapshot.h"

// Evidence of whether the tasks that may be in a deadlock do wait. No other task is looked into.

namespace rayscope {

// A check that was asked for looks at the processes. Any other takes what a server has kept.
void gather_waits(StateService& state, bool is_asked_for, Deadline deadline, Snapshot& snapshot);

// For a server to call now and then. It takes no stacks, as that pauses a process.
Status keep_wait_evidence(StateService& state, bool has_native_agents);

}  // namespace rayscope
