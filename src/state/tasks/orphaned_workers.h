#pragma once

#include "store/store.h"

namespace rayscope {

// Only a worker's raylet reports its end, so the GCS lists the workers of a dead node as alive for
// ever. This marks them as dead. `nodes_as_of_ms` is when the nodes were last read.
Status end_workers_of_dead_nodes(Store& store, std::int64_t nodes_as_of_ms);

}  // namespace rayscope
