#pragma once

#include "ray/gcs/gcs_client.h"
#include "ray/nodes/node_reads.h"

// One row about one node, from the node itself.

namespace rayscope {

// What its raylet has, has handed out and is asked for.
Result<NodeRead> read_usage(const NodeInfo& node, const Credentials& credentials,
                            Deadline deadline);

struct Probe {
  std::string_view status;  // OK, REFUSED, TIMED_OUT or FAILED
  std::string detail;
};

// Asks for something that only the raylet's main loop can answer.
Probe probe_raylet(const NodeInfo& node, const Credentials& credentials, Deadline deadline);

// With `may_scrape`, a node with Ray's own agent is read through its metrics; otherwise no row.
// `agent` keeps the agent's address between calls, so that the GCS is asked only after a failure.
Result<NodeRead> read_vitals(const GcsClient& gcs, const NodeInfo& node,
                             std::optional<Address>& agent, bool may_scrape, Deadline deadline);

}  // namespace rayscope
