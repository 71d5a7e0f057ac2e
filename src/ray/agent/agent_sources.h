#pragma once

#include <optional>
#include <vector>

#include "base/json.h"
#include "model/node_counts.h"
#include "ray/gcs/gcs_client.h"

// What a node's agent reads from Ray to make its own metrics.
namespace rayscope {

// Returns the pids of the raylet's workers, drivers and runtime environment agent.
Result<std::vector<int>> fetch_raylet_pids(const RpcChannel& raylet, Deadline deadline);

// Returns 0 if the GCS has not stored its pid.
Result<int> fetch_gcs_pid(const GcsClient& gcs, Deadline deadline);

// Counts nodes by type and state, from whichever version of the autoscaler the cluster runs.
Result<NodeCounts> fetch_node_counts(const GcsClient& gcs, Deadline deadline);
// Parses the status that Ray's v1 autoscaler stores in the GCS.
NodeCounts parse_autoscaler_status(std::string_view json);

// The settings that the head was started with, as an object. They override the environment's.
Result<Json> fetch_system_config(const GcsClient& gcs, Deadline deadline);

}  // namespace rayscope
