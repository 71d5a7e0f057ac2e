// Resources and health.

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "state/health.h"
#include "state/usage.h"

namespace rayscope {
namespace {

void write_uses(JsonWriter& out, const ResourceUses& uses) {
  out.key("resources").begin_object();
  for (const auto& [name, use] : uses) {
    out.key(name).begin_object().key("total").number(use.total).key("used").number(use.used);
    out.key("reserved").number(use.reserved).key("idle").number(use.idle).end_object();
  }
  out.end_object();
}

void write_amounts(JsonWriter& out, const Amounts& amounts) {
  out.begin_object();
  for (const auto& [name, amount] : amounts) out.key(name).number(amount);
  out.end_object();
}

void write_store(JsonWriter& out, const ObjectStoreUse& store) {
  out.key("object_store")
      .begin_object()
      .key("used_bytes")
      .integer(store.used)
      .key("capacity_bytes")
      .integer(store.capacity);
  out.key("on_disk_bytes").integer(store.on_disk).key("spilled_bytes").integer(store.spilled_bytes);
  out.key("spilled_objects").integer(store.spilled_objects).end_object();
}

JsonWriter& write_id(JsonWriter& out, std::string_view key, const std::string& id) {
  return id.empty() ? out.key(key).null() : out.key(key).text(id);
}

void write_holders(JsonWriter& out, const std::vector<Holder>& holders) {
  std::map<std::tuple<std::string, std::string, bool, std::string, Amounts>, std::int64_t> counts;
  for (const Holder& holder : holders)
    ++counts[{holder.node_id, holder.name, !holder.actor_id.empty(), holder.placement_group_id,
              holder.resources}];
  out.key("holders").begin_array();
  for (const auto& [key, count] : counts) {
    const auto& [node_id, name, is_actor, group_id, resources] = key;
    out.begin_object()
        .key("name")
        .text(name)
        .key("kind")
        .text(is_actor ? "actor" : "task")
        .key("count")
        .integer(count);
    write_amounts(
        write_id(out.key("node_id").text(node_id), "placement_group_id", group_id).key("resources"),
        resources);
    out.end_object();
  }
  out.end_array();
}

void write_waiting(JsonWriter& out, const Usage& usage) {
  out.key("demand").begin_array();
  for (const Demand& demand : usage.demand) {
    write_amounts(out.begin_object().key("resources"), demand.resources);
    write_id(out.key("count").integer(demand.count).key("infeasible").boolean(demand.infeasible),
             "placement_group_id", demand.placement_group_id)
        .end_object();
  }
  out.end_array().key("pending_placement_groups").begin_array();
  for (const PendingGroup& group : usage.pending_groups) {
    out.begin_object()
        .key("placement_group_id")
        .text(group.id)
        .key("name")
        .text(group.name)
        .key("strategy")
        .text(group.strategy)
        .key("bundles")
        .begin_array();
    for (const Amounts& bundle : group.bundles) write_amounts(out, bundle);
    out.end_array().end_object();
  }
  out.end_array();
}

Result<HttpResponse> resources(const Call& call) {
  TRY_ASSIGN(const bool detail, call.flag("detail"));
  // Tasks are costly to read, and are needed only for the names of the holders.
  if (detail) TRY(call.state.refresh(Resource::Tasks, call.deadline));
  TRY_ASSIGN(const Answer<Usage> answer, call.state.usage(call.deadline));
  const Usage& usage = answer.content;
  JsonWriter out;
  write_uses(out.begin_object(), usage.resources);
  write_store(out, usage.store);
  out.key("nodes").begin_array();
  for (const NodeUse& node : usage.nodes) {
    write_uses(out.begin_object().key("node_id").text(node.id).key("node_ip").text(node.ip),
               node.resources);
    write_store(out, node.store);
    out.end_object();
  }
  out.end_array().key("placement_groups").begin_array();
  for (const Reservation& group : usage.reservations) {
    write_uses(
        out.begin_object().key("placement_group_id").text(group.id).key("name").text(group.name),
        group.resources);
    out.end_object();
  }
  write_waiting(out.end_array(), usage);
  if (detail) write_holders(out, usage.holders);
  return finish_answer(out, answer.notes);
}

Result<HttpResponse> health(const Call& call) {
  TRY_ASSIGN(const bool sets_status, call.flag("probe"));
  TRY_ASSIGN(const auto checks, call.state.health(call.text("component"), call.deadline));
  const bool healthy = std::ranges::none_of(checks, &HealthCheck::is_fault);
  const ClusterIdentity& identity = call.state.identity();
  JsonWriter out;
  out.begin_object().key("healthy").boolean(healthy).key("ray_version").text(identity.ray_version);
  out.key("python_version").text(identity.python_version).key("checks").begin_array();
  for (const HealthCheck& check : checks) {
    write_id(out.begin_object().key("component").text(check.component), "node_id", check.node_id)
        .key("address")
        .text(check.address);
    out.key("status")
        .text(check.status)
        .key("fault")
        .boolean(check.is_fault)
        .key("detail")
        .text(check.detail)
        .end_object();
  }
  return HttpResponse{.status = sets_status && !healthy ? 503 : 200,
                      .body = out.end_array().end_object().take()};
}

}  // namespace

void add_cluster_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/resources",
                    "What is used, reserved and waited for, in all and by node.",
                    resources,
                    {{"detail", "boolean", "Adds who holds it."}}});
  routes.push_back(
      {"/api/v1/health",
       "Probes the GCS and every raylet.",
       health,
       {{"component", "string",
         "Only gcs, raylet, or one that reports to the GCS, such as ray_client_server."},
        {"probe", "boolean", "Answers 503 if it is not healthy."}}});
}

}  // namespace rayscope
