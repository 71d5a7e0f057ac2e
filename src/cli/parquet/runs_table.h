#pragma once

#include "archive/runs/run_list.h"
#include "cli/parquet/parquet_folder.h"

namespace rayscope {

// Writes the run's one row of the table `runs`. `notes` say what its other tables lack.
Status write_runs_table(ParquetFolder& folder, const ListedRun& run, const Notes& notes);

}  // namespace rayscope
