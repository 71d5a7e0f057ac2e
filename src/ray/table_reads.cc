#include "ray/table_reads.h"

#include "base/text.h"
#include "ray/gcs.pb.h"
#include "ray/node_info.h"
#include "ray/proto_json.h"
#include "ray/tables.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

Row actor_row(const rpc::ActorTableData& actor, const Intake& intake) {
  RowBuilder row(Resource::Actors);
  row.id("actor_id", actor.actor_id())
      .text("class_name", actor.class_name())
      .text("state", name_or_number(actor.ActorState_Name(actor.state()), actor.state()))
      .id("job_id", actor.job_id())
      .text("name", actor.name())
      .integer("pid", actor.pid())
      .text("ray_namespace", actor.ray_namespace())
      .text("serialized_runtime_env", intake.mask(actor.serialized_runtime_env()))
      .set("required_resources", field_json(actor, "required_resources", intake))
      .flag("is_detached", actor.is_detached())
      .text("repr_name", actor.repr_name())
      .integer("num_restarts", actor.num_restarts())
      .integer("num_restarts_due_to_lineage_reconstruction",
               actor.num_restarts_due_to_lineage_reconstruction())
      .integer("num_restarts_due_to_node_preemption", actor.num_restarts_due_to_node_preemption())
      .set("label_selector", field_json(actor, "label_selector", intake))
      .integer("max_restarts", actor.max_restarts())
      .time("start_time_ms", actor.start_time())
      .time("end_time_ms", actor.end_time())
      .flag("live", actor.state() != rpc::ActorTableData::DEAD);
  if (actor.has_node_id()) row.id("node_id", actor.node_id());
  if (actor.has_death_cause()) row.set("death_cause", message_json(actor.death_cause(), intake));
  if (actor.has_placement_group_id()) row.id("placement_group_id", actor.placement_group_id());
  if (actor.has_call_site()) row.text("call_site", intake.mask(actor.call_site()));
  if (actor.has_fallback_strategy())
    row.set("fallback_strategy", message_json(actor.fallback_strategy(), intake));
  row.set("previous_workers", field_json(actor, "previous_incarnations", intake));
  if (!actor.address().worker_id().empty()) row.id("worker_id", actor.address().worker_id());
  return row.take();
}

Row worker_row(const rpc::WorkerTableData& worker, const Intake& intake) {
  RowBuilder row(Resource::Workers);
  row.id("worker_id", worker.worker_address().worker_id())
      .flag("is_alive", worker.is_alive())
      .text("worker_type",
            name_or_number(rpc::WorkerType_Name(worker.worker_type()), worker.worker_type()))
      .id("node_id", worker.worker_address().node_id())
      .text("ip", worker.worker_address().ip_address())
      .integer("pid", worker.pid())
      .time("worker_launch_time_ms", worker.worker_launch_time_ms())
      .time("worker_launched_time_ms", worker.worker_launched_time_ms())
      .time("start_time_ms", worker.start_time_ms())
      .time("end_time_ms", worker.end_time_ms())
      .flag("live", worker.is_alive());
  if (worker.has_exit_type())
    row.text("exit_type",
             name_or_number(rpc::WorkerExitType_Name(worker.exit_type()), worker.exit_type()));
  if (worker.has_exit_detail()) row.text("exit_detail", intake.mask(worker.exit_detail()));
  if (worker.has_debugger_port()) row.integer("debugger_port", worker.debugger_port());
  if (worker.has_num_paused_threads())
    row.integer("num_paused_threads", worker.num_paused_threads());
  return row.take();
}

Row placement_group_row(const rpc::PlacementGroupTableData& group, const Intake& intake) {
  RowBuilder row(Resource::PlacementGroups);
  row.id("placement_group_id", group.placement_group_id())
      .text("name", group.name())
      .id("creator_job_id", group.creator_job_id())
      .text("state", name_or_number(group.PlacementGroupState_Name(group.state()), group.state()))
      .set("bundles", field_json(group, "bundles", intake))
      .flag("is_detached", group.is_detached())
      .set("topology_strategy", field_json(group, "topology_strategy", intake))
      .set("topology_assignments", field_json(group, "topology_assignments", intake))
      .text("strategy",
            name_or_number(rpc::PlacementStrategy_Name(group.strategy()), group.strategy()))
      .text("ray_namespace", group.ray_namespace())
      .time("creation_time_ms", group.stats().creation_request_received_ns() / 1'000'000)
      .flag("live", group.state() != rpc::PlacementGroupTableData::REMOVED);
  if (group.has_stats()) row.set("stats", message_json(group.stats(), intake));
  return row.take();
}

// Clients match on these, so they are Ray's labels.
std::string_view death_label(rpc::NodeDeathInfo::Reason reason) {
  switch (reason) {
    case rpc::NodeDeathInfo::EXPECTED_TERMINATION:
      return "Expected termination";
    case rpc::NodeDeathInfo::UNEXPECTED_TERMINATION:
      return "Unexpected termination";
    case rpc::NodeDeathInfo::AUTOSCALER_DRAIN_PREEMPTED:
      return "Terminated due to preemption";
    case rpc::NodeDeathInfo::AUTOSCALER_DRAIN_IDLE:
      return "Terminated due to idle (no Ray activity)";
    default:
      return "";
  }
}

Row node_row(const rpc::GcsNodeInfo& node, const Intake& intake) {
  RowBuilder row(Resource::Nodes);
  row.id("node_id", node.node_id())
      .text("node_ip", node.node_manager_address())
      .flag("is_head_node", node.is_head_node())
      .text("state", name_or_number(node.GcsNodeState_Name(node.state()), node.state()))
      .text("node_name", node.node_name())
      .set("resources_total", field_json(node, "resources_total", intake))
      .set("labels", field_json(node, "labels", intake))
      .time("start_time_ms", node.start_time_ms())
      .time("end_time_ms", node.end_time_ms())
      .text("hostname", node.node_manager_hostname())
      .flag("live", node.state() == rpc::GcsNodeInfo::ALIVE);
  const rpc::NodeDeathInfo& death = node.death_info();
  std::vector<std::string_view> parts = {death_label(death.reason()), death.reason_message()};
  std::erase(parts, "");
  if (!parts.empty()) {
    row.text("state_message", join(parts, ": "))
        .text("death_reason", name_or_number(death.Reason_Name(death.reason()), death.reason()));
  }
  return row.take();
}

// Makes one call, and lets `decode` add the rows of its reply. NotFound is an answer: no rows.
template <typename Reply, typename Decode>
Result<TableRead> read(const GcsClient& gcs, const char* method, const WireMessage& request,
                       Deadline deadline, Decode decode) {
  const auto started = Clock::now();
  const auto reply = gcs.call<Reply>(method, request, deadline);
  TableRead table{.gcs_time = Clock::now() - started};
  if (!reply && reply.error().kind != ErrorKind::NotFound) return reply.error();
  if (reply) decode(*reply, table.rows);
  return table;
}

}  // namespace

Result<TableRead> read_actors(const GcsClient& gcs, const Intake& intake, std::string_view id,
                              Deadline deadline) {
  if (id.empty()) {
    return read<rpc::GetAllActorInfoReply>(gcs, "/ray.rpc.ActorInfoGcsService/GetAllActorInfo",
                                           rpc::GetAllActorInfoRequest(), deadline,
                                           [&](const auto& reply, auto& rows) {
                                             for (const auto& actor : reply.actor_table_data())
                                               rows.push_back(actor_row(actor, intake));
                                           });
  }
  rpc::GetActorInfoRequest request;
  request.set_actor_id(std::string(id));
  return read<rpc::GetActorInfoReply>(
      gcs, "/ray.rpc.ActorInfoGcsService/GetActorInfo", request, deadline,
      [&](const auto& reply, auto& rows) {
        if (reply.has_actor_table_data())
          rows.push_back(actor_row(reply.actor_table_data(), intake));
      });
}

Result<TableRead> read_workers(const GcsClient& gcs, const Intake& intake, std::string_view id,
                               Deadline deadline) {
  if (id.empty()) {
    return read<rpc::GetAllWorkerInfoReply>(gcs, "/ray.rpc.WorkerInfoGcsService/GetAllWorkerInfo",
                                            rpc::GetAllWorkerInfoRequest(), deadline,
                                            [&](const auto& reply, auto& rows) {
                                              for (const auto& worker : reply.worker_table_data())
                                                rows.push_back(worker_row(worker, intake));
                                            });
  }
  rpc::GetWorkerInfoRequest request;
  request.set_worker_id(std::string(id));
  return read<rpc::GetWorkerInfoReply>(
      gcs, "/ray.rpc.WorkerInfoGcsService/GetWorkerInfo", request, deadline,
      [&](const auto& reply, auto& rows) {
        if (reply.has_worker_table_data())
          rows.push_back(worker_row(reply.worker_table_data(), intake));
      });
}

Result<TableRead> read_placement_groups(const GcsClient& gcs, const Intake& intake,
                                        std::string_view id, Deadline deadline) {
  if (id.empty()) {
    return read<rpc::GetAllPlacementGroupReply>(
        gcs, "/ray.rpc.PlacementGroupInfoGcsService/GetAllPlacementGroup",
        rpc::GetAllPlacementGroupRequest(), deadline, [&](const auto& reply, auto& rows) {
          for (const auto& group : reply.placement_group_table_data())
            rows.push_back(placement_group_row(group, intake));
        });
  }
  rpc::GetPlacementGroupRequest request;
  request.set_placement_group_id(std::string(id));
  return read<rpc::GetPlacementGroupReply>(
      gcs, "/ray.rpc.PlacementGroupInfoGcsService/GetPlacementGroup", request, deadline,
      [&](const auto& reply, auto& rows) {
        if (reply.has_placement_group_table_data())
          rows.push_back(placement_group_row(reply.placement_group_table_data(), intake));
      });
}

Result<TableRead> read_nodes(const GcsClient& gcs, const Intake& intake,
                             std::vector<NodeInfo>& nodes, Deadline deadline) {
  return read<rpc::GetAllNodeInfoReply>(gcs, kGetAllNodeInfo, rpc::GetAllNodeInfoRequest(),
                                        deadline, [&](const auto& reply, auto& rows) {
                                          for (const auto& node : reply.node_info_list()) {
                                            rows.push_back(node_row(node, intake));
                                            nodes.push_back(to_node_info(node));
                                          }
                                        });
}

}  // namespace rayscope
