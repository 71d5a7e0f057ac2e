#include "ray/nodes/node_reads.h"

#include "base/text.h"
#include "net/http/http_client.h"
#include "net/token.h"
#include "ray/ids.h"
#include "ray/node_state.pb.h"
#include "ray/proto_json.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

// An object id has 8 bytes for its task, 12 for the actor, 4 for the job and 4 for an index.
constexpr std::size_t kObjectIdBytes = 28;

// Returns Ray's name for what keeps the object alive, or an empty string if nothing does.
std::string_view reference_type(const rpc::ObjectRefInfo& object) {
  const std::string_view id = object.object_id();
  std::string_view type;
  if (object.contained_in_owned_size() > 0) type = "CAPTURED_IN_OBJECT";
  if (object.local_ref_count() > 0) type = "LOCAL_REFERENCE";
  if (object.submitted_task_ref_count() > 0) type = "USED_BY_PENDING_TASK";
  if (object.pinned_in_memory()) type = "PINNED_IN_MEMORY";
  if (type.empty() || id.size() != kObjectIdBytes || is_nil(id)) return "";
  return is_nil(id.substr(0, 8)) && !is_nil(id.substr(8, 12)) ? "ACTOR_HANDLE" : type;
}

Row object_row(const NodeInfo& node, const rpc::CoreWorkerStats& worker,
               const rpc::ObjectRefInfo& object) {
  return RowBuilder(Resource::Objects)
      .id("object_id", object.object_id())
      .integer("object_size", object.object_size())
      .set("task_status",
           name_or_number(rpc::TaskStatus_Name(object.task_status()), object.task_status()))
      .integer("attempt_number", static_cast<std::int64_t>(object.attempt_number()) + 1)
      .text("reference_type", reference_type(object))
      .text("call_site", object.call_site().empty() ? "disabled" : object.call_site())
      .text("type", worker.worker_type() == rpc::DRIVER ? "DRIVER" : "WORKER")
      .integer("pid", worker.pid())
      .text("ip", worker.ip_address())
      .set("node_id", node.id)
      .id("worker_id", worker.worker_id())
      .id("job_id", std::string_view(object.object_id()).substr(20, 4))
      .take();
}

}  // namespace

Result<NodeRead> read_objects(const NodeInfo& node, const Credentials& credentials,
                              Deadline deadline) {
  rpc::GetObjectsInfoRequest request;
  request.set_limit(kMaxObjectsPerNode);
  rpc::GetObjectsInfoReply reply;
  TRY(RpcChannel({node.ip, node.raylet_port}, credentials)
          .call("/ray.rpc.NodeManagerService/GetObjectsInfo", request, reply, deadline));
  NodeRead read;
  std::int64_t examined = 0;
  for (const rpc::CoreWorkerStats& worker : reply.core_workers_stats()) {
    for (const rpc::ObjectRefInfo& object : worker.object_refs()) {
      if (std::ssize(read.rows) == kMaxObjectsPerNode)
        break;  // Ray applies the limit to each worker
      ++examined;
      if (!reference_type(object).empty()) read.rows.push_back(object_row(node, worker, object));
    }
  }
  read.left_out = std::max<std::int64_t>(0, reply.total() - examined);
  return read;
}

Result<NodeRead> read_runtime_envs(const NodeInfo& node, const Credentials& credentials,
                                   const DecodeContext& decoding, Deadline deadline) {
  rpc::GetRuntimeEnvsInfoRequest request;
  request.set_limit(kMaxRuntimeEnvsPerNode);
  TRY_ASSIGN(const HttpResponse response,
             http_fetch({node.ip, node.runtime_env_agent_port},
                        {"POST", "/get_runtime_envs_info", bearer_headers(credentials.token),
                         request.SerializeAsString()},
                        deadline));
  rpc::GetRuntimeEnvsInfoReply reply;
  if (response.status != 200 || !reply.ParseFromString(response.body)) {
    return fail(ErrorKind::Unavailable, "its runtime environment agent answered with status {}",
                response.status);
  }
  NodeRead read{.left_out =
                    std::max<std::int64_t>(0, reply.total() - reply.runtime_env_states_size())};
  for (const rpc::RuntimeEnvState& state : reply.runtime_env_states()) {
    RowBuilder row(Resource::RuntimeEnvs);
    row.set("runtime_env", runtime_env_json(state.runtime_env(), decoding))
        .set("node_id", node.id)
        .integer("ref_cnt", state.ref_cnt());
    if (state.has_success()) row.flag("success", state.success());
    if (state.has_creation_time_ms()) row.integer("creation_time_ms", state.creation_time_ms());
    if (state.has_error()) row.text("error", decoding.mask(state.error()));
    read.rows.push_back(row.take());
  }
  return read;
}

}  // namespace rayscope
