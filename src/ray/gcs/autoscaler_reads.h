#pragma once

#include "ray/gcs/table_reads.h"

namespace rayscope {

// One row of Resource::Autoscaler. Its node types are known if the autoscaler has reported them, or
// runs on this machine from a file.
Result<TableRead> read_autoscaler(const GcsClient& gcs, Deadline deadline);

}  // namespace rayscope
