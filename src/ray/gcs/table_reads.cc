#include "ray/gcs/table_reads.h"

#include <limits>

#include "base/text.h"
#include "ray/gcs.pb.h"
#include "ray/gcs/node_info.h"
#include "ray/proto_json.h"
#include "ray/protobuf_fields.h"
#include "ray/tables.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

Row actor_row(const rpc::ActorTableData& actor, const DecodeContext& decoding) {
  RowBuilder row(Resource::Actors);
  row.id("actor_id", actor.actor_id())
      .text("class_name", actor.class_name())
      .text("state", name_or_number(actor.ActorState_Name(actor.state()), actor.state()))
      .id("job_id", actor.job_id())
      .text("name", actor.name())
      .integer("pid", actor.pid())
      .text("ray_namespace", actor.ray_namespace())
      .text("serialized_runtime_env", decoding.mask_runtime_env(actor.serialized_runtime_env()))
      .set("required_resources", field_json(actor, "required_resources", decoding))
      .flag("is_detached", actor.is_detached())
      .text("repr_name", actor.repr_name())
      .integer("num_restarts", actor.num_restarts())
      .integer("num_restarts_due_to_lineage_reconstruction",
               actor.num_restarts_due_to_lineage_reconstruction())
      .integer("num_restarts_due_to_node_preemption", actor.num_restarts_due_to_node_preemption())
      .set("label_selector", field_json(actor, "label_selector", decoding))
      .integer("max_restarts", actor.max_restarts())
      .time("start_time_ms", actor.start_time())
      .time("end_time_ms", actor.end_time())
      .flag("live", actor.state() != rpc::ActorTableData::DEAD);
  if (actor.has_node_id()) row.id("node_id", actor.node_id());
  if (actor.has_death_cause()) row.set("death_cause", message_json(actor.death_cause(), decoding));
  if (actor.has_placement_group_id()) row.id("placement_group_id", actor.placement_group_id());
  if (actor.has_call_site()) row.text("call_site", decoding.mask(actor.call_site()));
  if (actor.has_fallback_strategy())
    row.set("fallback_strategy", message_json(actor.fallback_strategy(), decoding));
  row.set("previous_workers", field_json(actor, "previous_incarnations", decoding));
  if (!actor.address().worker_id().empty()) row.id("worker_id", actor.address().worker_id());
  return row.take();
}

Row worker_row(const rpc::WorkerTableData& worker, const DecodeContext& decoding) {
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
  if (worker.has_exit_detail()) row.text("exit_detail", decoding.mask(worker.exit_detail()));
  if (worker.has_debugger_port()) row.integer("debugger_port", worker.debugger_port());
  if (worker.has_num_paused_threads())
    row.integer("num_paused_threads", worker.num_paused_threads());
  return row.take();
}

Row placement_group_row(const rpc::PlacementGroupTableData& group, const DecodeContext& decoding) {
  RowBuilder row(Resource::PlacementGroups);
  row.id("placement_group_id", group.placement_group_id())
      .text("name", group.name())
      .id("creator_job_id", group.creator_job_id())
      .text("state", name_or_number(group.PlacementGroupState_Name(group.state()), group.state()))
      .set("bundles", field_json(group, "bundles", decoding))
      .flag("is_detached", group.is_detached())
      .set("topology_strategy", field_json(group, "topology_strategy", decoding))
      .set("topology_assignments", field_json(group, "topology_assignments", decoding))
      .text("strategy",
            name_or_number(rpc::PlacementStrategy_Name(group.strategy()), group.strategy()))
      .text("ray_namespace", group.ray_namespace())
      .time("creation_time_ms", group.stats().creation_request_received_ns() / 1'000'000)
      .flag("live", group.state() != rpc::PlacementGroupTableData::REMOVED);
  if (group.has_stats()) row.set("stats", message_json(group.stats(), decoding));
  return row.take();
}

// These must stay Ray's own wording, because clients match on it.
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

Row node_row(const rpc::GcsNodeInfo& node, const DecodeContext& decoding) {
  RowBuilder row(Resource::Nodes);
  row.id("node_id", node.node_id())
      .text("node_ip", node.node_manager_address())
      .flag("is_head_node", node.is_head_node())
      .text("state", name_or_number(node.GcsNodeState_Name(node.state()), node.state()))
      .text("node_name", node.node_name())
      .set("resources_total", field_json(node, "resources_total", decoding))
      .set("labels", field_json(node, "labels", decoding))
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

// Every table's requests and replies use the same field numbers, so the actors' stand for all.
constexpr std::uint32_t kStatusField = rpc::GetAllActorInfoReply::kStatusFieldNumber;
constexpr std::uint32_t kEntryField = rpc::GetAllActorInfoReply::kActorTableDataFieldNumber;

// Where a value is in a table's entry.
struct FieldPath {
  std::uint32_t number = 0;
  std::uint32_t inside = 0;  // the field whose message holds it, or 0 if the entry itself does

  std::string_view message_in(std::string_view entry) const {
    return inside == 0 ? entry : find_bytes(entry, inside);
  }
};

struct Table {
  const char* read_all;
  const char* read_one;
  FieldPath id;
  FieldPath created;
};

Table table_of(Resource resource) {
  using Actor = rpc::ActorTableData;
  using Worker = rpc::WorkerTableData;
  using Group = rpc::PlacementGroupTableData;
  switch (resource) {
    case Resource::Actors:
      return {"/ray.rpc.ActorInfoGcsService/GetAllActorInfo",
              "/ray.rpc.ActorInfoGcsService/GetActorInfo",
              {Actor::kActorIdFieldNumber},
              {Actor::kStartTimeFieldNumber}};
    case Resource::Workers:
      return {"/ray.rpc.WorkerInfoGcsService/GetAllWorkerInfo",
              "/ray.rpc.WorkerInfoGcsService/GetWorkerInfo",
              {rpc::Address::kWorkerIdFieldNumber, Worker::kWorkerAddressFieldNumber},
              {Worker::kStartTimeMsFieldNumber}};
    case Resource::PlacementGroups:
      return {"/ray.rpc.PlacementGroupInfoGcsService/GetAllPlacementGroup",
              "/ray.rpc.PlacementGroupInfoGcsService/GetPlacementGroup",
              {Group::kPlacementGroupIdFieldNumber},
              {rpc::PlacementGroupStats::kCreationRequestReceivedNsFieldNumber,
               Group::kStatsFieldNumber}};
    default:
      return {kGetAllNodeInfo,
              kGetAllNodeInfo,
              {rpc::GcsNodeInfo::kNodeIdFieldNumber},
              {rpc::GcsNodeInfo::kStartTimeMsFieldNumber}};
  }
}

TableEntry to_entry(const Table& table, std::string_view bytes) {
  const std::uint64_t created = find_varint(table.created.message_in(bytes), table.created.number);
  return {find_bytes(table.id.message_in(bytes), table.id.number), bytes,
          created != 0 ? created : std::numeric_limits<std::uint64_t>::max()};
}

template <typename Message>
Result<Row> parse_row(Resource resource, std::string_view bytes, const DecodeContext& decoding,
                      Row (*to_row)(const Message&, const DecodeContext&)) {
  Message message;
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return to_row(message, decoding);
  return fail(ErrorKind::Unsupported, "the GCS's {} have a form that rayscope does not know",
              spec_of(resource).name);
}

}  // namespace

Result<TableEntries> read_entries(const GcsClient& gcs, Resource resource, std::string_view id,
                                  Deadline deadline) {
  const Table table = table_of(resource);
  rpc::GetActorInfoRequest request;
  request.set_actor_id(std::string(id));
  const auto started = Clock::now();
  auto reply = gcs.channel().call_raw(id.empty() ? table.read_all : table.read_one,
                                      request.SerializeAsString(), deadline);
  if (!reply) return gcs.describe(reply.error());
  TableEntries read{.gcs_time = Clock::now() - started,
                    .reply = std::make_unique<const std::string>(*std::move(reply))};
  rpc::GcsStatus status;
  bool status_is_valid = true;
  const bool is_valid = for_each_field(*read.reply, [&](pbf_reader& field) {
    if (field.tag_and_type() == bytes_field(kStatusField)) {
      status_is_valid = status.ParseFromString(field.get_string());
    } else if (field.tag_and_type() == bytes_field(kEntryField)) {
      read.entries.push_back(to_entry(table, field.get_view()));
    }
  });
  if (!is_valid || !status_is_valid)
    return gcs.describe(
        {ErrorKind::Unsupported, "its reply has a form that rayscope does not know"});
  const Status checked = gcs.check(status.code(), status.message());
  // NotFound is not a failure: it means that there is no such entry.
  if (!checked && checked.error().kind != ErrorKind::NotFound) return checked.error();
  if (!checked) read.entries.clear();
  return read;
}

Result<Row> decode_entry(Resource resource, const TableEntry& entry,
                         const DecodeContext& decoding) {
  switch (resource) {
    case Resource::Actors:
      return parse_row(resource, entry.bytes, decoding, actor_row);
    case Resource::Workers:
      return parse_row(resource, entry.bytes, decoding, worker_row);
    case Resource::PlacementGroups:
      return parse_row(resource, entry.bytes, decoding, placement_group_row);
    default:
      return parse_row(resource, entry.bytes, decoding, node_row);
  }
}

std::vector<NodeInfo> decode_nodes(std::span<const TableEntry> entries) {
  std::vector<NodeInfo> nodes;
  rpc::GcsNodeInfo node;
  for (const TableEntry& entry : entries) {
    if (node.ParseFromArray(entry.bytes.data(), static_cast<int>(entry.bytes.size())))
      nodes.push_back(to_node_info(node));
  }
  return nodes;
}

}  // namespace rayscope
