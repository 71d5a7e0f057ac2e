#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/node.h"
#include "model/ray_dialect.h"
#include "ray/rpc/rpc_channel.h"

namespace rayscope {

// Identifies one run of a cluster, as opposed to a later one at the same address.
struct ClusterIdentity {
  std::string session_name;
  std::string ray_version;
  std::string python_version;
  std::string ray_commit;
  std::string gcs_address;

  RayDialect dialect() const { return RayDialect::of(ray_version); }
};

// A client for Ray's Global Control Service. Its errors name the GCS's address. Thread-safe.
class GcsClient {
 public:
  // Does not contact the GCS.
  GcsClient(Address address, Credentials credentials)
      : channel_(std::move(address), std::move(credentials)) {}

  // Finds out whether the cluster wants a token, and fails if it cannot be reached.
  // The token is sent only if RAY_AUTH_MODE=token or the cluster asks for one.
  static Result<std::shared_ptr<GcsClient>> connect(const Address& address, Deadline deadline);

  Result<std::optional<std::string>> kv_get(std::string_view space, std::string_view key,
                                            Deadline deadline) const;
  Status kv_put(std::string_view space, std::string_view key, std::string_view value,
                Deadline deadline) const;
  Status kv_delete(std::string_view space, std::string_view key, Deadline deadline) const;
  // The keys that start with `prefix`, with their values.
  Result<std::vector<std::pair<std::string, std::string>>> kv_scan(std::string_view space,
                                                                   std::string_view prefix,
                                                                   Deadline deadline) const;

  Result<std::string> session_name(Deadline deadline) const;
  Result<ClusterIdentity> identity(Deadline deadline) const;
  Result<std::vector<NodeInfo>> nodes(Deadline deadline) const;
  // Whether the GCS considers the node alive.
  Result<bool> node_is_alive(std::string_view node_id_hex, Deadline deadline) const;

  // Fails if the call does, or if the reply's own `status` field holds an error.
  template <typename Reply>
  Result<Reply> call(const char* method, const WireMessage& request, Deadline deadline) const {
    Reply reply;
    if (const Status sent = channel_.call(method, request, reply, deadline); !sent) {
      return describe(sent.error());
    }
    TRY(check(reply.status().code(), reply.status().message()));
    return reply;
  }

  // Adds the GCS's address to the error of a call that was made through channel().
  Error describe(const Error& error) const;
  // Converts the `status` field of a reply.
  Status check(int status_code, std::string_view message) const;

  const RpcChannel& channel() const { return channel_; }
  const Address& address() const { return channel_.peer(); }
  const Credentials& credentials() const { return channel_.credentials(); }

 private:
  RpcChannel channel_;
};

}  // namespace rayscope
