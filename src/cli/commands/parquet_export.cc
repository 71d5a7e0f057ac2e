#include "cli/commands/parquet_export.h"

namespace rayscope {

Result<int> export_parquet(const Arguments&) { return invalid("Parquet cannot be written yet."); }

}  // namespace rayscope
