#include "simulation/gcs.h"

#include "base/text.h"
#include "ray/gcs.pb.h"
#include "ray/protobuf_fields.h"
#include "ray/tables.pb.h"

namespace rayscope::simulation {
namespace {

namespace rpc = ray::rpc;

constexpr int kNotFound = 17;
constexpr std::uint32_t kIdField = 1;     // in the request for one entry
constexpr std::uint32_t kEntryField = 2;  // in every reply

void set_address(rpc::Address& address, int worker, const ClusterSize& size) {
  address.set_node_id(node_id(size.node_of(worker)));
  address.set_ip_address(ip_of(size.node_of(worker)));
  address.set_port(10'000 + worker / size.nodes);
  address.set_worker_id(worker_id(worker));
}

std::string node_entry(int number, NodePorts ports) {
  rpc::GcsNodeInfo node;
  node.set_node_id(node_id(number));
  node.set_node_manager_address("127.0.0.1");
  node.set_node_manager_port(has_frozen_raylet(number) ? ports.frozen : ports.answering);
  // That port does not speak HTTP, so reads of runtime environments fail at once.
  node.set_runtime_env_agent_port(ports.answering);
  node.set_node_manager_hostname(fmt::format("host-{}", number));
  node.set_node_name(ip_of(number));
  node.set_is_head_node(number == 0);
  node.set_start_time_ms(unix_ms());
  auto& resources = *node.mutable_resources_total();
  resources["CPU"] = 32;
  resources["memory"] = 1e11;
  resources["object_store_memory"] = 3e10;
  resources["node:" + ip_of(number)] = 1;
  (*node.mutable_labels())["ray.io/node-id"] = to_hex(node_id(number));
  return node.SerializeAsString();
}

std::string actor_entry(int number, const ClusterSize& size) {
  rpc::ActorTableData actor;
  actor.set_actor_id(actor_id(number));
  actor.set_job_id(std::string(kJobId));
  actor.set_state(rpc::ActorTableData::ALIVE);
  set_address(*actor.mutable_address(), number, size);
  actor.set_node_id(actor.address().node_id());
  actor.set_pid(1000 + number);
  actor.set_ray_namespace("simulated");
  actor.set_start_time(unix_ms());
  actor.set_serialized_runtime_env(std::string(kRuntimeEnv));
  actor.set_class_name(class_of(number));
  (*actor.mutable_required_resources())["CPU"] = 1;
  std::string entry = actor.SerializeAsString();
  // Ray also sends the owner's address and the constructor's descriptor, which rayscope skips.
  pbf_writer{entry}.add_bytes(10, actor.address().SerializeAsString());
  pbf_writer{entry}.add_bytes(1000, random_bytes('d', number, 120));
  return entry;
}

std::string worker_entry(int number, const ClusterSize& size) {
  rpc::WorkerTableData worker;
  worker.set_is_alive(true);
  set_address(*worker.mutable_worker_address(), number, size);
  worker.set_pid(1000 + number);
  worker.set_start_time_ms(unix_ms());
  worker.set_worker_launch_time_ms(unix_ms() - 900);
  worker.set_worker_launched_time_ms(unix_ms() - 100);
  return worker.SerializeAsString();
}

std::string group_id(int number) {
  return random_bytes('g', number, 14).append(kJobId);
}

std::string group_entry(int number, const ClusterSize& size) {
  rpc::PlacementGroupTableData group;
  group.set_placement_group_id(group_id(number));
  group.set_state(rpc::PlacementGroupTableData::CREATED);
  group.set_creator_job_id(std::string(kJobId));
  group.mutable_stats()->set_creation_request_received_ns(unix_ms() * 1'000'000);
  for (int index = 0; index < 4; ++index) {
    rpc::Bundle& bundle = *group.add_bundles();
    bundle.mutable_bundle_id()->set_placement_group_id(group_id(number));
    bundle.mutable_bundle_id()->set_bundle_index(index);
    (*bundle.mutable_unit_resources())["CPU"] = 1;
    bundle.set_node_id(node_id(size.node_of(4 * number + index)));
  }
  return group.SerializeAsString();
}

std::string job_entry() {
  rpc::JobTableData job;
  job.set_job_id(std::string(kJobId));
  job.set_start_time(unix_ms());
  job.set_entrypoint("python simulated.py");
  job.mutable_config()->set_ray_namespace("simulated");
  return job.SerializeAsString();
}

}  // namespace

void Gcs::Table::add(std::string id, std::string entry) {
  by_id[std::move(id)] = entries.size();
  entries.push_back(std::move(entry));
}

Gcs::Gcs(ClusterSize size, NodePorts ports) {
  for (int i = 0; i < size.nodes; ++i) nodes_.add(node_id(i), node_entry(i, ports));
  for (int i = 0; i < size.actors; ++i) actors_.add(actor_id(i), actor_entry(i, size));
  for (int i = 0; i < size.workers(); ++i) workers_.add(worker_id(i), worker_entry(i, size));
  for (int i = 0; i < size.placement_groups; ++i) groups_.add(group_id(i), group_entry(i, size));
  jobs_.add("", job_entry());
  values_[{"session", "session_name"}] = kSessionName;
  values_[{"cluster", "CLUSTER_METADATA"}] = R"({"ray_version": "2.61.0"})";
  for (int i = kRealAgents; i < size.nodes; ++i) {
    values_[{"dashboard", "DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX:" + to_hex(node_id(i))}] =
        fmt::format(R"(["127.0.0.1", {0}, {0}])", ports.answering);
  }
  serve_all("NodeInfo", "GetAllNodeInfo", nodes_, 1);
  serve_all("ActorInfo", "GetAllActorInfo", actors_, 2);
  serve_all("WorkerInfo", "GetAllWorkerInfo", workers_, 1);
  serve_all("PlacementGroupInfo", "GetAllPlacementGroup", groups_, 1);
  serve_all("JobInfo", "GetAllJobInfo", jobs_, 1);
  serve_all("TaskInfo", "GetTaskEvents", tasks_, 3);
  serve_one("ActorInfo", "GetActorInfo", actors_);
  serve_one("WorkerInfo", "GetWorkerInfo", workers_);
  serve_one("PlacementGroupInfo", "GetPlacementGroup", groups_);
  serve_key_values();
}

void Gcs::hold_tasks(std::vector<std::string> tasks) {
  const MutexLock lock(mutex_);
  tasks_.entries = std::move(tasks);
}

void Gcs::serve(std::string_view service, std::string_view method, RpcServer::Handler handler) {
  server_.add_raw(fmt::format("/ray.rpc.{}GcsService/{}", service, method),
                  [this, handler = std::move(handler)](std::string_view request) {
                    ++calls_;
                    const MutexLock lock(mutex_);
                    return handler(request);
                  });
}

void Gcs::serve_all(std::string_view service, std::string_view method, const Table& table,
                    std::uint32_t limit_field) {
  serve(service, method, [this, &table, limit_field](std::string_view request) {
    ++table_reads_;
    const std::size_t limit = find_varint(request, limit_field);
    std::string reply;
    for (std::size_t i = 0; i < table.entries.size() && (limit == 0 || i < limit); ++i)
      pbf_writer{reply}.add_bytes(kEntryField, table.entries[i]);
    return reply;
  });
}

void Gcs::serve_one(std::string_view service, std::string_view method, const Table& table) {
  serve(service, method, [&table](std::string_view request) {
    const auto found = table.by_id.find(std::string(find_bytes(request, kIdField)));
    std::string reply;
    if (found != table.by_id.end())
      pbf_writer{reply}.add_bytes(kEntryField, table.entries[found->second]);
    return reply;
  });
}

void Gcs::serve_key_values() {
  serve("InternalKV", "InternalKVGet",
        [this](std::string_view bytes)
            ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) -> Result<std::string> {
              rpc::InternalKVGetRequest request;
              TRY(RpcServer::parse_request(bytes, request));
              rpc::InternalKVGetReply reply;
              const auto found = values_.find({request.namespace_(), request.key()});
              found != values_.end() ? reply.set_value(found->second)
                                     : reply.mutable_status()->set_code(kNotFound);
              return reply.SerializeAsString();
            });
  serve("InternalKV", "InternalKVPut",
        [this](std::string_view bytes)
            ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) -> Result<std::string> {
              rpc::InternalKVPutRequest request;
              TRY(RpcServer::parse_request(bytes, request));
              values_[{request.namespace_(), request.key()}] = request.value();
              return std::string();
            });
  for (const char* method : {"InternalKVKeys", "InternalKVDel"})
    serve("InternalKV", method, [](std::string_view) { return std::string(); });
}

}  // namespace rayscope::simulation
