#pragma once

#include "store/store.h"

namespace rayscope {

// Only its raylet reports a worker's end, so the GCS holds those of a dead node for alive for ever.
// This ends them with their node. The nodes were last read at `nodes_as_of_ms`.
Status end_workers_of_dead_nodes(Store& store, std::int64_t nodes_as_of_ms);

}  // namespace rayscope
