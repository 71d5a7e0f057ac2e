#include "ray/gcs/agent_directory.h"

#include "base/json.h"
#include "ray/profiling.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr const char* kSpace = "dashboard";

std::string key_by_id(std::string_view node_id) {
  return fmt::format("DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX:{}", node_id);
}

template <typename Reply, typename Request>
Result<std::string> profile(const RpcChannel& agent, const char* method, Request& request,
                            const StackSampling& sampling, Deadline deadline) {
  request.set_pid(sampling.pid);
  request.set_native(sampling.native_frames);
  request.set_subprocesses(sampling.subprocesses);
  Reply reply;
  TRY(agent.call(method, request, reply, deadline));
  if (reply.success()) return reply.output();
  return Error{ErrorKind::Internal, reply.output()};
}

}  // namespace

Result<AgentAddress> find_agent(const GcsClient& gcs, std::string_view node_id, Deadline deadline) {
  TRY_ASSIGN(const auto stored, gcs.kv_get(kSpace, key_by_id(node_id), deadline));
  const auto entry = parse_json(stored.value_or(""));
  if (!entry || elements(*entry).size() < 3)
    return fail(ErrorKind::Unavailable, "its agent has not registered");
  enum Part : std::uint8_t { kIp, kHttpPort, kGrpcPort };
  const auto& parts = elements(*entry);
  const auto at_port = [&](const Json& port) {
    return Address{std::string(text_of(parts[kIp])),
                   static_cast<int>(integer_of(port).value_or(-1))};
  };
  if (at_port(parts[kGrpcPort]).port <= 0)
    return fail(ErrorKind::Unsupported,
                "its agent serves nothing, as ray[default] is not installed there");
  return AgentAddress{at_port(parts[kHttpPort]), at_port(parts[kGrpcPort])};
}

Status forget_agent(const GcsClient& gcs, const NodeInfo& node, Deadline deadline) {
  const std::string by_ip = "DASHBOARD_AGENT_ADDR_IP_PREFIX:" + node.ip;
  TRY_ASSIGN(const auto stored, gcs.kv_get(kSpace, by_ip, deadline));
  if (stored && stored->find(node.id) != std::string::npos)
    TRY(gcs.kv_delete(kSpace, by_ip, deadline));
  return gcs.kv_delete(kSpace, key_by_id(node.id), deadline);
}

Result<std::string> sample_on_agent(const GcsClient& gcs, std::string_view node_id,
                                    const StackSampling& sampling, Deadline deadline) {
  TRY_ASSIGN(const AgentAddress address, find_agent(gcs, node_id, deadline));
  const RpcChannel agent(address.grpc, gcs.credentials());
  if (!sampling.recording) {
    rpc::GetTracebackRequest request;
    return profile<rpc::GetTracebackReply>(agent, "/ray.rpc.ReporterService/GetTraceback", request,
                                           sampling, deadline);
  }
  rpc::CpuProfilingRequest request;
  request.set_format(sampling.recording->format);
  request.set_duration(sampling.recording->seconds);
  request.set_idle(sampling.recording->idle_threads);
  return profile<rpc::CpuProfilingReply>(
      agent, "/ray.rpc.ReporterService/CpuProfiling", request, sampling,
      deadline + std::chrono::seconds(sampling.recording->seconds));
}

}  // namespace rayscope
