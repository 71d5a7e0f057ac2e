#pragma once

#include <set>

#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Ray's own agent answers no question about its processes, but publishes its node's statistics
// through the GCS every few seconds. This passes them to `take` as JSON, until each of the nodes
// has been heard or the deadline has come.
Status listen_for_node_stats(
    const GcsClient& gcs, const RayDialect& dialect, std::set<std::string> node_ids,
    Deadline deadline,
    const std::function<void(const std::string& node_id, std::string_view)>& take);

}  // namespace rayscope
