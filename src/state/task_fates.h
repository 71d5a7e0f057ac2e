#pragma once

#include "state/state_service.h"

namespace rayscope {

// Nobody reports the end of a task whose owner has died. This fails those that cannot go on, as
// their worker, node, owner or job is gone. An end that is reported later replaces it.
// With `only_jobs`, for a cluster that is shutting down, only ended jobs count, and at once.
Status settle_orphaned_tasks(StateService& state, bool only_jobs = false);

}  // namespace rayscope
