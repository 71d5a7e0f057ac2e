#pragma once

#include "cli/command.h"

namespace rayscope {

// `rayscope history export --format parquet`. Reads `recording` or --history, `file` or --output,
// and --archive.
Result<int> export_parquet(const Arguments& arguments);

}  // namespace rayscope
