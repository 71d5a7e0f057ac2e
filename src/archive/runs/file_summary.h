#pragma once

#include "archive/runs/run_summary.h"

namespace rayscope {

// As summarize_run(), but it also tells a paused recording and a copy from others.
Result<RunSummary> summarize_run_in_file(const std::string& path, Deadline deadline);

}  // namespace rayscope
