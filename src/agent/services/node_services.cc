#include "agent/services/node_services.h"

#include <array>

#include "agent/events/cluster_events.h"
#include "agent/logs/log_service.h"
#include "agent/services/py_spy.h"
#include "agent/services/python_host.h"
#include "net/http/http_client.h"
#include "net/token.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 3> kHostedCalls = {"MemoryProfiling", "GpuProfiling",
                                                          "JaxProfiling"};
constexpr auto kMaxProfileTime = 1h;

// Forwards a profiling call to the Python host. The request and the reply stay serialised.
Result<std::string> call_host(PythonHost& host, std::string_view method, std::string_view request,
                              std::string_view token) {
  TRY_ASSIGN(const LazyHost::Lease lease, host.lease());
  const HttpRequest post{.method = "POST",
                         .target = fmt::format("/profile/{}", method),
                         .headers = bearer_headers(token),
                         .body = std::string(request)};
  TRY_ASSIGN(HttpResponse response,
             http_fetch(lease.address, post, after(kMaxProfileTime), RpcLimits().max_message));
  if (response.status == 200) return std::move(response.body);
  return fail(response.status == 404 ? ErrorKind::Unsupported : ErrorKind::Internal,
              "{} failed: {}", method, response.body.substr(0, 2000));
}

HttpResponse pass_to_job_agent(PythonHost& host, const HttpRequest& request) {
  if (request.method == "POST") host.keep_running();
  Result<HttpResponse> response = host.proxy(request);
  if (response) return *std::move(response);
  return text_response(503, "Jobs are unavailable: " + response.error().message + "\n");
}

}  // namespace

struct NodeServices::Parts {
  LogFolder logs;
  std::shared_ptr<PythonHost> host;  // shared with the RPC server, which may outlive us
  ClusterEvents events;
  bool is_head;
};

NodeServices::NodeServices(const AgentOptions& options, RpcServer& server, Credentials credentials)
    : parts_(new Parts{LogFolder(options.log_dir),
                       std::make_shared<PythonHost>(options, credentials),
                       ClusterEvents(options, credentials), options.is_head}) {
  serve_logs(server, parts_->logs);
  serve_stack_sampling(server, [options](const StackSampling& sampling) {
    return sample_stacks(sampling, options);
  });
  const auto shared = std::make_shared<const Credentials>(std::move(credentials));
  for (const std::string_view method : kHostedCalls) {
    server.add_raw(fmt::format("/ray.rpc.ReporterService/{}", method),
                   [host = parts_->host, method, shared](std::string_view request) {
                     return call_host(*host, method, request, shared->token);
                   });
  }
}

NodeServices::~NodeServices() = default;

std::shared_ptr<PythonHost> NodeServices::python_host() const {
  return parts_->host;
}

std::optional<HttpResponse> NodeServices::handle(const HttpRequest& request) {
  const Result<RequestTarget> target = parse_target(request.target);
  if (!target) return text_response(400, target.error().message + "\n");
  const std::string path = target->path() + "/";
  if (path.starts_with("/logs/")) return get_log_path(parts_->logs, request, *target);
  if (path.starts_with("/api/job_agent/jobs/")) return pass_to_job_agent(*parts_->host, request);
  if (path == "/report_events/" && request.method == "POST" && parts_->is_head) {
    return parts_->events.relay(request);
  }
  return std::nullopt;
}

}  // namespace rayscope
