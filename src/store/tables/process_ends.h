#pragma once

#include "store/store.h"

// Ends the processes whose end no agent will report, at the time of their last reading.

namespace rayscope {

// Those of this node that were last read before `sampled_ms`.
void end_unreported_processes(Connection& connection, const std::string& node_id,
                              std::int64_t sampled_ms);
Status end_processes_of_dead_nodes(Store& store);

}  // namespace rayscope
