#pragma once

#include "ray/agent/agent_calls.h"
#include "ray/gcs/gcs_client.h"

// Finds a node's agent, Ray's or ours, by the keys that it writes to the GCS.

namespace rayscope {

struct AgentAddress {
  Address http;
  Address grpc;
};

Result<AgentAddress> find_agent(const GcsClient& gcs, std::string_view node_id, Deadline deadline);

// Deletes the keys of a dead node's agent. The key by IP address stays if a newer node uses it.
Status forget_agent(const GcsClient& gcs, const NodeInfo& node, Deadline deadline);

// Has the node's agent run py-spy, and returns its output. If py-spy fails, so does this, with an
// Internal error that holds py-spy's message.
Result<std::string> sample_on_agent(const GcsClient& gcs, std::string_view node_id,
                                    const StackSampling& sampling, Deadline deadline);

}  // namespace rayscope
