#pragma once

#include "archive/runs/run_summary.h"

namespace rayscope {

// Adds the exceptions of at most `most_read` failed attempts. Their `job` is Ray's job id.
void add_task_exceptions(StateView& view, std::int64_t most_read, RunSummary& summary);

}  // namespace rayscope
