#pragma once

#include "ray/gcs/table_reads.h"

namespace rayscope {

// Reads the one row of Resource::Autoscaler. The node types are known only if the autoscaler has
// reported them, or if it runs on this machine with a config file.
Result<TableRead> read_autoscaler(const GcsClient& gcs, Deadline deadline);

}  // namespace rayscope
