#pragma once

#include "agent/agent_options.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Stores the agent's ports in the GCS for Ray's dashboard to find. Does nothing if they are there.
Status register_agent(const GcsClient& gcs, const AgentOptions& options, int http_port,
                      int rpc_port, Deadline deadline);

}  // namespace rayscope
