#pragma once

#include "archive/runs/archive.h"
#include "archive/runs/run_filter.h"

// `rayscope history export --format parquet`. The timeout is for each look at an archive, and not
// for writing.

namespace rayscope {

// `run` is what --history takes.
Result<int> export_run_to_parquet(const std::string& run, const std::string& folder,
                                  Millis timeout);
Result<int> export_archive_to_parquet(Archive& archive, const RunFilter& filter,
                                      const std::string& folder, Millis timeout);

}  // namespace rayscope
