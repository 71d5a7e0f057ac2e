#include "simulation/nodes.h"

#include "base/text.h"
#include "ray/node_state.pb.h"

namespace rayscope::simulation {
namespace {

namespace rpc = ray::rpc;

constexpr auto kHelloInterval = 3s;
constexpr int kHelloRounds = 100;

std::string resource_load() {
  rpc::GetResourceLoadReply reply;
  for (const char* name : {"CPU", "memory", "object_store_memory"}) {
    (*reply.mutable_resources()->mutable_resources_total())[name] = 32;
    (*reply.mutable_resources()->mutable_resources_available())[name] = 7;
  }
  return reply.SerializeAsString();
}

std::string node_stats(const ClusterSize& size) {
  rpc::GetNodeStatsReply reply;
  for (int worker = 0; worker < size.workers(); worker += size.nodes) {
    rpc::CoreWorkerStats& stats = *reply.add_core_workers_stats();
    stats.set_worker_id(worker_id(worker));
    if (worker < size.actors) stats.set_actor_id(actor_id(worker));
    (*stats.mutable_used_resources())["CPU"].add_resource_slots()->set_allocation(1);
  }
  reply.mutable_store_stats()->set_object_store_bytes_used(1 << 30);
  reply.mutable_store_stats()->set_object_store_bytes_avail(30LL << 30U);
  return reply.SerializeAsString();
}

}  // namespace

Nodes::Nodes(ClusterSize size) : size_(size) {
  const std::string raylet = "/ray.rpc.NodeManagerService/";
  server_.add_raw(raylet + "GetResourceLoad",
                  [reply = resource_load()](std::string_view) { return reply; });
  server_.add_raw(raylet + "GetNodeStats",
                  [reply = node_stats(size)](std::string_view) { return reply; });
  server_.add_raw(raylet + "GetObjectsInfo", [this](std::string_view) { return new_objects(); });
  serve_vitals(server_, [] { return Vitals{50, 1LL << 35U, 1LL << 37U, 1LL << 35U, 1LL << 39U}; });
}

Result<NodePorts> Nodes::start() {
  TRY_ASSIGN(frozen_, Listener::bind({"127.0.0.1", 0}));
  TRY_ASSIGN(const int port, server_.start({"127.0.0.1"}, 0));
  return NodePorts{port, frozen_->address().port};
}

void Nodes::greet_server(const GcsClient& gcs) {
  for (int node = 0; node < size_.nodes; ++node) agents_.emplace_back(gcs);
  greeter_.emplace([this, round = 0]() mutable {
    const Deadline next = after(Millis(kHelloInterval) / kHelloRounds);
    for (int node = kRealAgents + round; node < size_.nodes; node += kHelloRounds) {
      const std::string id = to_hex(node_id(node));
      std::ignore = agents_[node].hello({std::string(kSessionName), id, id, 0, id}, after(4s));
    }
    round = (round + 1) % kHelloRounds;
    return time_left(next);
  });
}

// Every reply lists only new objects, which is the worst case for the store.
std::string Nodes::new_objects() {
  rpc::GetObjectsInfoReply reply;
  rpc::CoreWorkerStats& worker = *reply.add_core_workers_stats();
  worker.set_worker_id(worker_id(0));
  worker.set_ip_address(ip_of(0));
  worker.set_pid(1000);
  for (int i = 0; i < kObjectsPerNode; ++i) {
    rpc::ObjectRefInfo& object = *worker.add_object_refs();
    object.set_object_id(random_bytes('o', ++objects_made_, 20).append(kJobId).append(kJobId));
    object.set_object_size(1 << 20);
    object.set_local_ref_count(1);
    object.set_task_status(rpc::FINISHED);
  }
  reply.set_total(kObjectsPerNode);
  return reply.SerializeAsString();
}

}  // namespace rayscope::simulation
