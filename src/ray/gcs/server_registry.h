#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ray/gcs/gcs_client.h"

// Discovers Ray clusters on this machine, and the rayscope server of a cluster.
namespace rayscope {

// The GCS addresses of this machine's clusters, the latest first: the one that `ray start` wrote
// down, then those that running raylets name. If RAY_TMPDIR is set, only clusters under it count.
std::vector<Address> local_gcs_addresses();

// The GCS behind a Ray Client server on this machine.
std::optional<Address> local_gcs_behind_client_port(int port);

// The server's address is stored in the GCS's default namespace, which is the only one that the Ray
// Client server can read.
Status advertise_server(const GcsClient& gcs, const Address& server, Deadline deadline);
Status withdraw_server(const GcsClient& gcs, Deadline deadline);
Result<std::optional<Address>> advertised_server(const GcsClient& gcs, Deadline deadline);
Result<std::optional<Address>> server_advertised_through_client(const Address& client_server,
                                                                Deadline deadline);

// The config file of the cluster's autoscaler, if that runs on this machine and has one.
std::optional<std::string> local_autoscaling_config(const Address& gcs);

}  // namespace rayscope
