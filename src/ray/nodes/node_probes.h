#pragma once

#include "ray/gcs/gcs_client.h"
#include "ray/nodes/node_reads.h"

// Asks a node directly about its own state. Each read gives at most one row.

namespace rayscope {

// Reads the raylet's total and available resources, who holds them, and the queued demand.
Result<NodeRead> read_usage(const NodeInfo& node, const Credentials& credentials,
                            Deadline deadline);

struct Probe {
  std::string_view status;  // OK, REFUSED, TIMED_OUT or FAILED
  std::string detail;
};

// Checks that the raylet is responsive, with a call that only its main loop can answer.
Probe probe_raylet(const NodeInfo& node, const Credentials& credentials, Deadline deadline);

// Reads the node's CPU, memory and disk use from its agent. Ray's own agent lacks that call, so its
// metrics page is scraped if `may_scrape` is set, and otherwise there is no row.
// `agent` keeps the agent's address between calls, so that the GCS is asked only after a failure.
Result<NodeRead> read_vitals(const GcsClient& gcs, const NodeInfo& node,
                             std::optional<Address>& agent, bool may_scrape, Deadline deadline);

}  // namespace rayscope
