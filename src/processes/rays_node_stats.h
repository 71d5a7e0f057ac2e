#pragma once

#include "base/json.h"
#include "processes/process_history.h"

namespace rayscope {

// Reads the processes in the statistics that Ray's own agent publishes. They have no children,
// threads, limits or I/O, and in newer versions their memory includes the object store's pages.
std::vector<ProcessReading> readings_in_node_stats(const Json& stats);

}  // namespace rayscope
