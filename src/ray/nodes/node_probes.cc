#include "ray/nodes/node_probes.h"

#include <cmath>

#include "base/json_writer.h"
#include "base/text.h"
#include "net/socket.h"
#include "ray/agent/native_calls.h"
#include "ray/gcs/agent_directory.h"
#include "ray/ids.h"
#include "ray/node_state.pb.h"
#include "ray/nodes/metrics_page.h"
#include "ray/proto_json.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr const char* kGetResourceLoad = "/ray.rpc.NodeManagerService/GetResourceLoad";
// GetNodeStats waits for each of the raylet's workers, and a frozen worker never answers.
constexpr Millis kWorkersTime = 2s;
constexpr Millis kAgentTime = 3s;

std::string demand_json(const rpc::ResourceLoad& load) {
  JsonWriter out;
  out.begin_array();
  for (const rpc::ResourceDemand& demand : load.resource_demands()) {
    const auto queued = static_cast<std::int64_t>(demand.num_ready_requests_queued() +
                                                  demand.num_infeasible_requests_queued());
    out.begin_object().key("resources").raw(field_json(demand, "shape", {}));
    out.key("count").integer(queued + std::max<std::int64_t>(0, demand.backlog_size()));
    out.key("infeasible").boolean(demand.num_infeasible_requests_queued() > 0).end_object();
  }
  return out.end_array().take();
}

std::string holders_json(const rpc::GetNodeStatsReply& stats) {
  JsonWriter out;
  out.begin_array();
  for (const rpc::CoreWorkerStats& worker : stats.core_workers_stats()) {
    if (worker.used_resources().empty()) continue;
    std::map<std::string, double> amounts;
    for (const auto& [name, slots] : worker.used_resources()) {
      for (const auto& slot : slots.resource_slots()) amounts[name] += slot.allocation();
    }
    out.begin_object()
        .key("worker_id")
        .text(to_hex(worker.worker_id()))
        .key("pid")
        .integer(worker.pid());
    if (!is_nil(worker.actor_id())) out.key("actor_id").text(to_hex(worker.actor_id()));
    out.key("executed_tasks").integer(worker.num_executed_tasks());
    out.key("resources").begin_object();
    for (const auto& [name, amount] : amounts) out.key(name).number(amount);
    out.end_object().end_object();
  }
  return out.end_array().take();
}

std::string worker_jobs_json(const rpc::GetNodeStatsReply& stats) {
  JsonWriter out;
  out.begin_object();
  for (const rpc::CoreWorkerStats& worker : stats.core_workers_stats()) {
    if (!worker.job_id().empty() && !is_nil(worker.job_id()))
      out.key(to_hex(worker.worker_id())).text(to_hex(worker.job_id()));
  }
  return out.end_object().take();
}

Vitals scrape_vitals(const NodeInfo& node, const Credentials& credentials, Deadline deadline) {
  std::map<std::string, double> values;
  std::map<std::string, int> devices;
  bool has_series = false;
  const Status read = read_metrics_page(node, credentials, deadline, [&](std::string_view line) {
    has_series = has_series || line.starts_with("ray_");
    if (line.starts_with("ray_node_")) {
      const std::string name(line.substr(0, line.find_first_of("{ ")));
      const double value = parse_double(line.substr(line.rfind(' ') + 1)).value_or(0);
      const bool is_of_a_gpu = line.find("GpuIndex=") != std::string_view::npos;
      values[name] = value + (is_of_a_gpu ? values[name] : 0);
      if (is_of_a_gpu) ++devices[name];
    }
  });
  if (!read) return {.metrics_problem = read.error().message};
  const auto bytes = [&](const char* name) { return std::llround(values[name]); };
  const auto mebibytes = [&](const char* name) { return std::llround(values[name] * (1U << 20U)); };
  Vitals vitals{values["ray_node_cpu_utilization"],
                bytes("ray_node_mem_used"),
                bytes("ray_node_mem_total"),
                bytes("ray_node_disk_usage"),
                bytes("ray_node_disk_free"),
                has_series ? "" : "its metrics page has none of Ray's series"};
  if (const int gpus = devices["ray_node_gpus_utilization"]; gpus > 0)
    vitals.gpu_percent = values["ray_node_gpus_utilization"] / gpus;
  vitals.gpu_memory_used = mebibytes("ray_node_gram_used");
  vitals.gpu_memory_total = vitals.gpu_memory_used + mebibytes("ray_node_gram_available");
  return vitals;
}

Result<Vitals> ask_agent(const GcsClient& gcs, const NodeInfo& node, std::optional<Address>& agent,
                         Deadline deadline) {
  const auto ask = [&] {
    return vitals_from_agent(RpcChannel(*agent, gcs.credentials()), deadline);
  };
  if (agent) {
    Result<Vitals> vitals = ask();
    if (vitals || vitals.error().kind != ErrorKind::Unavailable) return vitals;
    agent.reset();  // it may have come back on another port
  }
  TRY_ASSIGN(const AgentAddress found, find_agent(gcs, node.id, deadline));
  agent = found.grpc;
  return ask();
}

}  // namespace

Result<NodeRead> read_usage(const NodeInfo& node, const Credentials& credentials,
                            Deadline deadline) {
  const RpcChannel raylet({node.ip, node.raylet_port}, credentials);
  rpc::GetResourceLoadReply load;
  TRY(raylet.call(kGetResourceLoad, rpc::GetResourceLoadRequest(), load, deadline));
  RowBuilder row(Resource::NodeUsage);
  row.set("node_id", node.id)
      .set("total", field_json(load.resources(), "resources_total", {}))
      .set("available", field_json(load.resources(), "resources_available", {}))
      .set("demand", demand_json(load.resources().resource_load_by_shape()));
  rpc::GetNodeStatsReply stats;
  if (raylet.call("/ray.rpc.NodeManagerService/GetNodeStats", rpc::GetNodeStatsRequest(), stats,
                  sooner(deadline, kWorkersTime))) {
    const rpc::ObjectStoreStats& store = stats.store_stats();
    row.set("holders", holders_json(stats))
        .set("worker_jobs", worker_jobs_json(stats))
        .integer("store_used", store.object_store_bytes_used())
        .integer("store_capacity", store.object_store_bytes_avail())
        .integer("store_on_disk", store.object_store_bytes_fallback())
        .integer("spilled_bytes", store.spilled_bytes_total())
        .integer("spilled_objects", store.spilled_objects_total());
  }
  return NodeRead{{row.take()}};
}

Probe probe_raylet(const NodeInfo& node, const Credentials& credentials, Deadline deadline) {
  const Address address{node.ip, node.raylet_port};
  const auto reply = RpcChannel(address, credentials).call_raw(kGetResourceLoad, "", deadline);
  if (reply) return {"OK"};
  if (reply.error().kind == ErrorKind::Timeout)
    return {"TIMED_OUT", "its raylet does not answer: it is frozen, overloaded or cut off"};
  if (reply.error().kind == ErrorKind::Unavailable && !Socket::connect(address, deadline)) {
    return {"REFUSED", "its raylet refuses connections: the process is gone"};
  }
  return {"FAILED", fmt::format("its raylet answered with an error: {}", reply.error().message)};
}

Result<NodeRead> read_vitals(const GcsClient& gcs, const NodeInfo& node,
                             std::optional<Address>& agent, bool may_scrape, Deadline deadline) {
  deadline = sooner(deadline, kAgentTime);
  Result<Vitals> vitals = ask_agent(gcs, node, agent, deadline);
  if (!vitals && !may_scrape) return NodeRead();
  if (!vitals) vitals = scrape_vitals(node, gcs.credentials(), deadline);
  RowBuilder row(Resource::NodeVitals);
  row.set("node_id", node.id).text("metrics_problem", vitals->metrics_problem);
  if (vitals->memory_total > 0) {
    row.integer("cpu_percent", std::llround(vitals->cpu_percent))
        .integer("memory_used", vitals->memory_used)
        .integer("memory_total", vitals->memory_total);
  }
  if (vitals->gpu_percent) row.integer("gpu_percent", std::llround(*vitals->gpu_percent));
  if (vitals->gpu_memory_total > 0) {
    row.integer("gpu_memory_used", vitals->gpu_memory_used)
        .integer("gpu_memory_total", vitals->gpu_memory_total);
  }
  if (vitals->memory_limit > 0) row.integer("memory_limit", vitals->memory_limit);
  if (vitals->disk_used + vitals->disk_free > 0)
    row.integer("disk_used", vitals->disk_used).integer("disk_free", vitals->disk_free);
  return NodeRead{{row.take()}};
}

}  // namespace rayscope
