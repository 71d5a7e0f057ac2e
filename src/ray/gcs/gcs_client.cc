#include "ray/gcs/gcs_client.h"

#include "base/json.h"
#include "base/text.h"
#include "net/token.h"
#include "ray/gcs.pb.h"
#include "ray/gcs/node_info.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr int kRayStatusNotFound = 17;

template <typename Request>
Request keyed(std::string_view space, std::string_view key) {
  Request request;
  request.set_namespace_(std::string(space));
  request.set_key(std::string(key));
  return request;
}

}  // namespace

Result<std::shared_ptr<GcsClient>> GcsClient::connect(const Address& address, Deadline deadline) {
  Credentials credentials;
  TRY_ASSIGN(credentials.tls, load_tls_files());
  // When auth is off, newer Ray refuses a call that has a token, while older Ray ignores the token.
  // So try the configured mode first, and then the other.
  for (const bool with_token : {token_mode_requested(), !token_mode_requested()}) {
    credentials.token.clear();
    if (with_token) {
      const auto token = load_token();
      if (!token) {
        return fail(ErrorKind::Unauthenticated, "the cluster at {} needs a token: {}.",
                    address.to_string(), token.error().message);
      }
      credentials.token = *token;
    }
    auto client = std::make_shared<GcsClient>(address, credentials);
    const auto answer = client->session_name(deadline);
    if (answer) return client;
    if (answer.error().kind != ErrorKind::Unauthenticated) return answer.error();
  }
  return fail(ErrorKind::Unauthenticated,
              "the cluster at {} refused the token. Set RAY_AUTH_TOKEN to what "
              "`ray get-auth-token` prints on the head node.",
              address.to_string());
}

Result<std::optional<std::string>> GcsClient::kv_get(std::string_view space, std::string_view key,
                                                     Deadline deadline) const {
  auto reply =
      call<rpc::InternalKVGetReply>("/ray.rpc.InternalKVGcsService/InternalKVGet",
                                    keyed<rpc::InternalKVGetRequest>(space, key), deadline);
  if (reply) return std::optional(std::move(*reply->mutable_value()));
  if (reply.error().kind == ErrorKind::NotFound) return std::optional<std::string>();
  return reply.error();
}

Status GcsClient::kv_put(std::string_view space, std::string_view key, std::string_view value,
                         Deadline deadline) const {
  auto request = keyed<rpc::InternalKVPutRequest>(space, key);
  request.set_value(std::string(value));
  request.set_overwrite(true);
  TRY(call<rpc::InternalKVPutReply>("/ray.rpc.InternalKVGcsService/InternalKVPut", request,
                                    deadline));
  return {};
}

Status GcsClient::kv_delete(std::string_view space, std::string_view key, Deadline deadline) const {
  TRY(call<rpc::InternalKVDelReply>("/ray.rpc.InternalKVGcsService/InternalKVDel",
                                    keyed<rpc::InternalKVDelRequest>(space, key), deadline));
  return {};
}

Result<std::vector<std::pair<std::string, std::string>>> GcsClient::kv_scan(
    std::string_view space, std::string_view prefix, Deadline deadline) const {
  rpc::InternalKVKeysRequest listing;
  listing.set_namespace_(std::string(space));
  listing.set_prefix(std::string(prefix));
  TRY_ASSIGN(const auto keys,
             call<rpc::InternalKVKeysReply>("/ray.rpc.InternalKVGcsService/InternalKVKeys", listing,
                                            deadline));
  std::vector<std::pair<std::string, std::string>> entries;
  if (keys.results().empty()) return entries;
  rpc::InternalKVMultiGetRequest request;
  request.set_namespace_(std::string(space));
  *request.mutable_keys() = keys.results();
  TRY_ASSIGN(const auto values,
             call<rpc::InternalKVMultiGetReply>("/ray.rpc.InternalKVGcsService/InternalKVMultiGet",
                                                request, deadline));
  for (const auto& entry : values.results()) entries.emplace_back(entry.key(), entry.value());
  return entries;
}

Result<std::string> GcsClient::session_name(Deadline deadline) const {
  TRY_ASSIGN(const auto name, kv_get("session", "session_name", deadline));
  return name.value_or("");
}

Result<ClusterIdentity> GcsClient::identity(Deadline deadline) const {
  ClusterIdentity identity{.gcs_address = address().to_string()};
  TRY_ASSIGN(identity.session_name, session_name(deadline));
  TRY_ASSIGN(const auto stored, kv_get("cluster", "CLUSTER_METADATA", deadline));
  if (const auto metadata = parse_json(stored.value_or(""))) {
    identity.ray_version = text_of(member(*metadata, "ray_version"));
    identity.python_version = text_of(member(*metadata, "python_version"));
    identity.ray_commit = text_of(member(*metadata, "git_commit"));
  }
  if (identity.ray_version.empty()) {  // the head writes the metadata a moment after the GCS starts
    TRY_ASSIGN(const auto reply,
               call<rpc::CheckAliveReply>("/ray.rpc.NodeInfoGcsService/CheckAlive",
                                          rpc::CheckAliveRequest(), deadline));
    identity.ray_version = reply.ray_version();
  }
  return identity;
}

Result<std::vector<NodeInfo>> GcsClient::nodes(Deadline deadline) const {
  TRY_ASSIGN(const auto reply, call<rpc::GetAllNodeInfoReply>(
                                   kGetAllNodeInfo, rpc::GetAllNodeInfoRequest(), deadline));
  std::vector<NodeInfo> nodes;
  for (const rpc::GcsNodeInfo& node : reply.node_info_list()) {
    nodes.push_back(to_node_info(node));
  }
  return nodes;
}

Result<bool> GcsClient::node_is_alive(std::string_view node_id_hex, Deadline deadline) const {
  constexpr std::size_t kNodeIdBytes = 28;
  const auto id = from_hex(node_id_hex);
  // The GCS aborts on an id of the wrong length.
  if (!id || id->size() != kNodeIdBytes) return invalid("{} is not a node id.", quote(node_id_hex));
  rpc::CheckAliveRequest request;
  request.add_node_ids(*id);
  TRY_ASSIGN(const auto reply, call<rpc::CheckAliveReply>("/ray.rpc.NodeInfoGcsService/CheckAlive",
                                                          request, deadline));
  return reply.raylet_alive_size() == 1 && reply.raylet_alive(0);
}

Error GcsClient::describe(const Error& error) const {
  return fail(error.kind, "no answer from the GCS at {}: {}", address().to_string(), error.message);
}

Status GcsClient::check(int status_code, std::string_view message) const {
  if (status_code == 0) return {};
  return fail(status_code == kRayStatusNotFound ? ErrorKind::NotFound : ErrorKind::Unavailable,
              "the GCS at {} answered: {}", address().to_string(), message);
}

}  // namespace rayscope
