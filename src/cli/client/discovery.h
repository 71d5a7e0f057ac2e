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

// At least one of the two is set.
struct FoundCluster {
  std::optional<FoundServer> server;
  std::shared_ptr<const GcsClient> gcs;
  std::string why_no_server;  // if one has registered, but cannot be used from here
};

// `flag` is what --address was given, if anything. With `use_server` off, the GCS is found,
// unless the address is that of a server of a recording.
Result<FoundCluster> find_cluster(const std::string& flag, bool use_server, Millis timeout);

}  // namespace rayscope
