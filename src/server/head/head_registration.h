#pragma once

#include <set>

#include "server/server.h"
#include "state/live_cluster.h"

namespace rayscope {

// Maintains the GCS keys and the files that the rest of Ray expects from its dashboard head.
class HeadRegistration {
 public:
  HeadRegistration(const ServerOptions& options, Address dashboard, std::optional<Address> metrics)
      : options_(options), dashboard_(std::move(dashboard)), metrics_(std::move(metrics)) {}

  // `ray start` waits for this.
  Status advertise(const GcsClient& gcs, Deadline deadline) const;
  // Call it periodically, from one thread at a time.
  Status maintain(LiveCluster& cluster, Deadline deadline);

 private:
  Status write_discovery_file(const std::string& text);

  const ServerOptions& options_;
  const Address dashboard_;
  const std::optional<Address> metrics_;
  std::string head_node_id_;
  std::set<std::string> forgotten_;
  std::string written_;
};

// Prometheus's targets, as JSON.
Result<std::string> service_discovery(LiveCluster& cluster, Deadline deadline);

}  // namespace rayscope
