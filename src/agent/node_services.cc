#include "agent/node_services.h"

#include <algorithm>
#include <array>

#include "agent/cluster_events.h"
#include "agent/log_service.h"
#include "agent/py_spy.h"
#include "agent/python_host.h"
#include "net/http_client.h"
#include "net/http_proxy.h"
#include "net/token.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 3> kHostedCalls = {"MemoryProfiling", "GpuProfiling",
                                                          "JaxProfiling"};
constexpr auto kMaxProfileTime = 1h;

// A job is any command, so no web page may reach these routes, with a token or without.
bool is_from_browser(const HttpRequest& request) {
  constexpr std::array<std::string_view, 8> kBrowserHeaders = {"Origin",
                                                               "Referer",
                                                               "Sec-Fetch-Dest",
                                                               "Sec-Fetch-Mode",
                                                               "Sec-Fetch-Site",
                                                               "Sec-Fetch-User",
                                                               "Access-Control-Request-Headers",
                                                               "Access-Control-Request-Method"};
  return find_field(request.headers, "User-Agent").value_or("").starts_with("Mozilla") ||
         std::ranges::any_of(kBrowserHeaders, [&](auto name) {
           return find_field(request.headers, name).has_value();
         });
}

// The request and the reply pass through as they are, still serialised.
Result<std::string> call_host(PythonHost& host, std::string_view method, std::string_view request,
                              std::string_view token) {
  TRY_ASSIGN(const Address address, host.address());
  const HttpRequest post{.method = "POST",
                         .target = fmt::format("/profile/{}", method),
                         .headers = bearer_headers(token),
                         .body = std::string(request)};
  TRY_ASSIGN(HttpResponse response,
             http_fetch(address, post, after(kMaxProfileTime), RpcLimits().max_message));
  if (response.status == 200) return std::move(response.body);
  return fail(response.status == 404 ? ErrorKind::Unsupported : ErrorKind::Internal,
              "{} failed: {}", method, response.body.substr(0, 2000));
}

HttpResponse pass_to_job_agent(PythonHost& host, const HttpRequest& request) {
  if (request.method == "POST") host.keep_running();
  const Result<Address> address = host.address();
  Result<HttpResponse> response = address ? proxy_request(*address, request) : address.error();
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
    : parts_(new Parts{LogFolder(options.log_dir), std::make_shared<PythonHost>(options),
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

std::optional<HttpResponse> NodeServices::handle(const HttpRequest& request) {
  const Result<RequestTarget> target = parse_target(request.target);
  if (!target) return text_response(400, target.error().message + "\n");
  const std::string path = target->path() + "/";
  const bool for_logs = path.starts_with("/logs/");
  const bool for_jobs = path.starts_with("/api/job_agent/jobs/");
  const bool for_events = path == "/report_events/" && parts_->is_head && request.method == "POST";
  if (!for_logs && !for_jobs && !for_events) return std::nullopt;
  if (is_from_browser(request)) {
    return text_response(403, "A node's agent does not serve browsers. Use the dashboard.\n");
  }
  if (for_logs) return get_log_path(parts_->logs, request, *target);
  return for_jobs ? pass_to_job_agent(*parts_->host, request) : parts_->events.relay(request);
}

}  // namespace rayscope
