#pragma once

#include <memory>
#include <optional>

#include "ray/gcs/gcs_client.h"

namespace rayscope {

struct FoundServer {
  Address address;
  std::string token;
  std::string gcs_address;
  std::string session_name;
};

// At least one of `server` and `gcs` is set.
struct FoundCluster {
  std::optional<FoundServer> server;
  std::shared_ptr<const GcsClient> gcs;
  std::string why_no_server;  // set if a server has registered but cannot be reached from here
};

// `flag` is the value of --address, or empty. Without `use_server`, the result is the GCS. The
// exception is the address of a server that serves a recording, as that has no GCS.
Result<FoundCluster> find_cluster(const std::string& flag, bool use_server, Millis timeout);

}  // namespace rayscope
