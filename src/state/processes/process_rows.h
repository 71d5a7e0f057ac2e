#pragma once

#include "ray/decode_context.h"
#include "state/processes/worker_roles.h"
#include "store/store.h"

namespace rayscope {

// Stores one report of a node's processes, each with its worker, actor and job. A stored process
// that the report lacks has ended.
Status store_processes(Store& store, const std::string& node_id, std::vector<Row> rows,
                       const WorkerRoles& roles, const DecodeContext& decoding);

}  // namespace rayscope
