#include "ray/gcs/autoscaler_reads.h"

#include <yaml-cpp/yaml.h>

#include "base/json.h"
#include "base/system.h"
#include "base/text.h"
#include "model/resource.h"
#include "ray/autoscaler.pb.h"
#include "ray/gcs/server_registry.h"
#include "ray/proto_json.h"

namespace rayscope {
namespace {

namespace autoscaler = ray::rpc::autoscaler;

// Returns no types if the file cannot be read or parsed. Callers take that to mean unknown.
boost::json::object node_types_in_file(const std::string& path) {
  const auto text = read_file(path);
  boost::json::object types;
  try {
    const YAML::Node config = YAML::Load(text ? *text : "");
    for (const auto& type : config["available_node_types"]) {
      if (type.second["max_workers"].as<int>(1) == 0) continue;
      // Ray measures a node's memory only when it starts, so assume no limit unless one is given.
      boost::json::object resources = {{"memory", 1e18}};
      for (const auto& resource : type.second["resources"])
        resources[resource.first.as<std::string>()] = resource.second.as<double>();
      types[type.first.as<std::string>()] = resources;
    }
  } catch (const YAML::Exception&) {
    types.clear();
  }
  return types;
}

Result<boost::json::object> node_types(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto stored,
             gcs.kv_get("__autoscaler", "__autoscaler_cluster_config", deadline));
  autoscaler::ClusterConfig config;
  if (!stored || !config.ParseFromString(*stored)) {
    const auto path = local_autoscaling_config(gcs.address());
    return path ? node_types_in_file(*path) : boost::json::object();
  }
  boost::json::object types;
  for (const autoscaler::NodeGroupConfig& group : config.node_group_configs()) {
    if (group.max_count() == 0) continue;
    boost::json::object& resources =
        types[valid_utf8(group.name()) + std::to_string(types.size())].emplace_object();
    for (const auto& [name, amount] : group.resources()) resources[name] = amount;
  }
  return types;
}

// Ray's v1 autoscaler keeps its status in the key-value store.
Result<std::int64_t> launching_by_v1_autoscaler(const GcsClient& gcs, Deadline deadline) {
  TRY_ASSIGN(const auto stored, gcs.kv_get("", "__autoscaling_status", deadline));
  const auto status = parse_json(stored.value_or("{}"));
  if (!status) return 0;
  const Json& report = member(*status, "autoscaler_report");
  return std::ssize(elements(member(report, "pending_nodes"))) +
         std::ssize(members(member(report, "pending_launches")));
}

}  // namespace

Result<TableRead> read_autoscaler(const GcsClient& gcs, Deadline deadline) {
  const auto started = Clock::now();
  const auto bytes = gcs.channel().call_raw(
      "/ray.rpc.autoscaler.AutoscalerStateService/GetClusterStatus", "", deadline);
  if (!bytes) return gcs.describe(bytes.error());
  TableRead table{.gcs_time = Clock::now() - started};
  autoscaler::GetClusterStatusReply reply;
  reply.ParseFromString(*bytes);
  const autoscaler::AutoscalingState& state = reply.autoscaling_state();
  JsonWriter refused;
  refused.begin_array();
  for (const auto& request : state.infeasible_resource_requests())
    refused.raw(field_json(request, "resources_bundle", {}));
  for (const auto& gang : state.infeasible_gang_resource_requests()) {
    for (const auto& request : gang.requests())
      refused.raw(field_json(request, "resources_bundle", {}));
  }
  TRY_ASSIGN(const auto types, node_types(gcs, deadline));
  TRY_ASSIGN(const std::int64_t launching, launching_by_v1_autoscaler(gcs, deadline));
  table.rows.push_back(RowBuilder(Resource::Autoscaler)
                           .set("node_types", to_json(types))
                           .set("refused", refused.end_array().take())
                           .integer("launching", launching + state.pending_instances_size() +
                                                     state.pending_instance_requests_size())
                           .take());
  return table;
}

}  // namespace rayscope
