#pragma once

#include <optional>
#include <vector>

#include "model/node_counts.h"
#include "ray/gcs/gcs_client.h"

// What a node's agent reads from Ray to make its own metrics.
namespace rayscope {

// The raylet's workers, drivers and runtime environment agent.
Result<std::vector<int>> fetch_raylet_pids(const RpcChannel& raylet, Deadline deadline);

// 0 if the GCS has not said.
Result<int> fetch_gcs_pid(const GcsClient& gcs, Deadline deadline);

// From whichever autoscaler the cluster runs.
Result<NodeCounts> fetch_node_counts(const GcsClient& gcs, Deadline deadline);
// From the status that the first autoscaler stores.
NodeCounts parse_autoscaler_status(std::string_view json);

// How often Ray's processes report metrics, if the system config says.
Result<std::optional<Millis>> fetch_report_interval(const GcsClient& gcs, Deadline deadline);

}  // namespace rayscope
