#include "ray/agent/agent_sources.h"

#include "base/json.h"
#include "base/text.h"
#include "ray/agent_sources.pb.h"
#include "ray/autoscaler.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

Result<NodeCounts> fetch_cluster_status(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const std::string bytes,
             gcs.channel().call_raw("/ray.rpc.autoscaler.AutoscalerStateService/GetClusterStatus",
                                    "", deadline));
  rpc::autoscaler::GetClusterStatusReply reply;
  if (!reply.ParseFromString(bytes)) return invalid("the cluster's status has an unknown form");
  NodeCounts nodes;
  for (const auto& node : reply.cluster_resource_state().node_states()) {
    const std::string& type = node.ray_node_type_name();
    NodeCounts::Counts* counts = &nodes.active;
    if (node.status() == rpc::autoscaler::DEAD) counts = &nodes.failed;
    if (node.status() == rpc::autoscaler::IDLE) counts = &nodes.idle;
    ++(*counts)[type.empty() ? "node_" + to_hex(node.node_id()) : type];
  }
  for (const auto& instance : reply.autoscaling_state().pending_instances()) {
    ++nodes.pending[instance.ray_node_type_name()];
  }
  return nodes;
}

}  // namespace

Result<std::vector<int>> fetch_raylet_pids(const RpcChannel& raylet, Deadline deadline) {
  rpc::GetWorkerPIDsReply workers;
  TRY(raylet.call("/ray.rpc.NodeManagerService/GetWorkerPIDs", rpc::GetWorkerPIDsRequest(), workers,
                  deadline));
  rpc::GetAgentPIDsReply agents;
  TRY(raylet.call("/ray.rpc.NodeManagerService/GetAgentPIDs", rpc::GetAgentPIDsRequest(), agents,
                  deadline));
  std::vector<int> pids(workers.pids().begin(), workers.pids().end());
  if (agents.has_runtime_env_agent_pid()) pids.push_back(agents.runtime_env_agent_pid());
  return pids;
}

Result<int> fetch_gcs_pid(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto pid, gcs.kv_get("", "gcs_pid", deadline));
  return static_cast<int>(parse_int(pid.value_or("")).value_or(0));
}

NodeCounts parse_autoscaler_status(std::string_view json) {
  NodeCounts nodes;
  const auto status = parse_json(json);
  if (!status) return nodes;
  const Json& report = member(*status, "autoscaler_report");
  const auto read_counts = [&](std::string_view key, NodeCounts::Counts& counts) {
    for (const auto& entry : members(member(report, key))) {
      counts[std::string(entry.key())] = number_of(entry.value()).value_or(0);
    }
  };
  constexpr std::size_t kTypeColumn = 1;  // after the node's address
  const auto count_rows = [&](std::string_view key, NodeCounts::Counts& counts) {
    for (const Json& row : elements(member(report, key))) {
      if (elements(row).size() > kTypeColumn)
        ++counts[std::string(text_of(elements(row)[kTypeColumn]))];
    }
  };
  read_counts("active_nodes", nodes.active);
  read_counts("idle_nodes", nodes.idle);
  count_rows("pending_nodes", nodes.pending);
  count_rows("failed_nodes", nodes.failed);
  return nodes;
}

Result<NodeCounts> fetch_node_counts(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto is_v2, gcs.kv_get("__autoscaler", "__autoscaler_v2_enabled", deadline));
  if (is_v2 == "1") return fetch_cluster_status(gcs, deadline);
  TRY_ASSIGN(const auto status, gcs.kv_get("", "__autoscaling_status", deadline));
  return parse_autoscaler_status(status.value_or(""));
}

Result<Json> fetch_system_config(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto reply, gcs.call<rpc::GetInternalConfigReply>(
                                   "/ray.rpc.InternalKVGcsService/GetInternalConfig",
                                   rpc::GetInternalConfigRequest(), deadline));
  const auto config = parse_json(reply.config());
  return config ? *config : Json();
}

}  // namespace rayscope
