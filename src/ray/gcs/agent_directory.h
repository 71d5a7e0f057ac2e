#pragma once

#include "ray/agent/agent_calls.h"
#include "ray/gcs/gcs_client.h"

// Finding a node's agent, Ray's or ours, by the keys that it writes to the GCS.

namespace rayscope {

struct AgentAddress {
  Address http;
  Address grpc;
};

Result<AgentAddress> find_agent(const GcsClient& gcs, std::string_view node_id, Deadline deadline);

// Deletes the keys of a dead node's agent. The one by address stays if it is a newer node's.
Status forget_agent(const GcsClient& gcs, const NodeInfo& node, Deadline deadline);

// What py-spy prints. Its failure is an Internal error with py-spy's own words.
Result<std::string> sample_on_agent(const GcsClient& gcs, std::string_view node_id,
                                    const StackSampling& sampling, Deadline deadline);

}  // namespace rayscope
