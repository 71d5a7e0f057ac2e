#include "server/head/head_routes.h"

#include <thread>

#include "api/router.h"
#include "base/text.h"
#include "net/http/http_proxy.h"
#include "net/http/origin.h"
#include "net/socket.h"
#include "ray/gcs/agent_directory.h"
#include "ray/gcs/job_calls.h"
#include "ray/nodes/event_reads.h"
#include "server/head/head_registration.h"
#include "server/head/task_events_query.h"

namespace rayscope {
namespace {

using Answered = Result<std::optional<HttpResponse>>;

constexpr Millis kCallTime = 30s;
constexpr Millis kPollPause = 100ms;
constexpr std::string_view kUiPrefix = "/ray/";
// Stands for the UI's first page, as / itself is ours.
constexpr std::string_view kUiPage = "/ray-ui";

constexpr auto kServePaths = std::to_array<std::string_view>({"/api/serve", "/api/ray"});
constexpr auto kDashboardPaths = std::to_array<std::string_view>(
    {"/static", "/favicon.ico", "/timezone", "/nodes", "/logical", "/events", "/memory_profile",
     "/worker/gpu_profile", "/worker/jax_profile", "/api/data", "/api/train", "/api/grafana_health",
     "/api/prometheus_health", "/api/component_activities", "/api/authenticate",
     "/api/profiling_enabled", "/api/v0/runtime_env_redaction", kUiPage});
constexpr auto kReadOnlyPaths =
    std::to_array<std::string_view>({"/api/gcs_healthz", "/-/healthz", "/api/authentication_mode",
                                     "/usage_stats_enabled", "/cluster_id", "/api/prometheus/sd"});
constexpr auto kPublicPaths =
    std::to_array<std::string_view>({"/ray", kUiPage, "/favicon.ico", "/api/authentication_mode",
                                     "/api/authenticate", "/api/gcs_healthz", "/-/healthz"});

bool is_under(std::string_view path, std::span<const std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    return path == folder || (path.starts_with(folder) && path[folder.size()] == '/');
  });
}

Answered answered(Result<HttpResponse> response) {
  if (!response) return response.error();
  return std::optional(*std::move(response));
}

HttpResponse wrong_method(std::string_view allowed) {
  HttpResponse response = text_response(405, fmt::format("This route takes only {}.\n", allowed));
  response.headers.emplace_back("Allow", allowed);
  return response;
}

LazyHost::Options host_options(const ServerOptions& options, const std::string& modules) {
  std::vector<std::string> flags = options.dashboard->flags;
  flags.insert(flags.begin(), modules);
  return {options.dashboard->python, "rayscope._native.dashboard_host",
          fmt::format("{}/logs/rayscope_{}_host.log", options.session_dir, modules),
          [flags] { return flags; }};
}

// The agent registers a moment after `ray start` has returned.
Result<Address> head_agent(LiveCluster& cluster) {
  for (const Deadline deadline = after(kCallTime);; std::this_thread::sleep_for(kPollPause)) {
    TRY(cluster.sources().refresh(Resource::Nodes, deadline));
    const std::vector<NodeInfo> nodes = cluster.sources().nodes();
    const auto head = std::ranges::find_if(
        nodes, [](const NodeInfo& node) { return node.alive && node.is_head; });
    const auto agent = head != nodes.end() ? find_agent(cluster.gcs(), head->id, deadline)
                                           : Error{ErrorKind::Unavailable, "it is not alive"};
    if (agent && Socket::connect(agent->http, deadline)) return agent->http;
    if (Clock::now() > deadline)
      return fail(ErrorKind::Unavailable, "the head node cannot take jobs: {}.",
                  agent ? "its agent does not answer" : agent.error().message);
  }
}

// Waits while the job is pending. Returns nothing if the job ends before a node has taken it.
Result<std::optional<Address>> agent_of_driver(LiveCluster& cluster, const std::string& id,
                                               const Socket& client) {
  constexpr std::string_view kScheme = "http://";
  for (; !client.peer_has_closed(); std::this_thread::sleep_for(5 * kPollPause)) {
    const auto job = cluster.service().ray_job(id, after(kCallTime));
    if (!job && job.error().kind == ErrorKind::NotFound) break;
    if (!job) continue;  // the job outlives a restart of the GCS
    if (const std::string url = job->text("driver_agent_http_address"); url.starts_with(kScheme)) {
      TRY_ASSIGN(Address agent, parse_address(url.substr(kScheme.size())));
      return std::optional(std::move(agent));
    }
    if (job->text("status") != "PENDING") break;
  }
  return std::optional<Address>();
}

// A node's agent has the same routes, and does the work.
HttpRequest for_job_agent(HttpRequest request, const RequestTarget& target) {
  request.target = "/api/job_agent/jobs/";
  for (std::size_t i = 2; i < target.segments.size(); ++i)
    request.target += (i > 2 ? "/" : "") + percent_encode(target.segments[i]);
  return request;
}

Result<HttpResponse> change_job(LiveCluster& cluster, const HttpRequest& request,
                                const RequestTarget& target) {
  TRY_ASSIGN(const Address agent, head_agent(cluster));
  return proxy_request(agent, for_job_agent(request, target));
}

// Ray's client gives the handshake five minutes, and a job may be pending for longer.
Result<HttpResponse> follow_job_log(const std::shared_ptr<ClusterSession>& session,
                                    const HttpRequest& request, const RequestTarget& target) {
  const std::string& id = target.segments[2];
  TRY(session->cluster->service().submitted_job(id, after(kCallTime)));
  return accept_websocket(for_job_agent(request, target), [session, id](const Socket& client) {
    return agent_of_driver(*session->cluster, id, client);
  });
}

Result<HttpResponse> package(const GcsClient& gcs, const HttpRequest& request,
                             const RequestTarget& target) {
  if (target.segments.size() != 4 || target.segments[2] != "gcs") {
    return Error{target.segments.size() == 4 ? ErrorKind::InvalidArgument : ErrorKind::NotFound,
                 "a package is at /api/packages/gcs/NAME."};
  }
  const std::string uri = "gcs://" + target.segments[3];
  if (request.method == "PUT") {
    TRY(gcs.kv_put("", uri, request.body, after(5min)));
    return text_response(200, "");
  }
  if (request.method != "GET" && request.method != "HEAD") return wrong_method("GET, HEAD, PUT");
  TRY_ASSIGN(const bool exists, pin_package(gcs, uri, after(kCallTime)));
  return exists ? text_response(200, "")
                : text_response(404, fmt::format("Package {} does not exist", uri));
}

Result<HttpResponse> take_events(LiveCluster& cluster, const HttpRequest& request) {
  TRY_ASSIGN(const Json lines, parse_json(request.body));
  if (!lines.is_array()) return invalid("send a JSON array of events.");
  std::vector<Row> rows;
  for (const Json& line : elements(lines)) {
    if (auto row = event_row(text_of(line), "", cluster.sources().decoding()))
      rows.push_back(*std::move(row));
  }
  TRY(cluster.sources().add_events(rows, true));
  return HttpResponse{.body = R"({"result":true,"success":true,"msg":"","data":{}})"};
}

}  // namespace

HeadRoutes::HeadRoutes(const ServerOptions& options)
    : serve_host_(host_options(options, "serve")),
      dashboard_host_(host_options(options, "dashboard")) {
  constexpr std::string_view kClusterId = "--cluster-id-hex=";
  for (const std::string& flag : options.dashboard->flags) {
    if (flag.starts_with(kClusterId)) cluster_id_ = flag.substr(kClusterId.size());
  }
  if (options.dashboard->watches_platform_events && options.dashboard->serves) {
    LazyHost::Options platform = host_options(options, "platform");
    platform.must_run = [] { return true; };
    platform.may_stop = [] { return false; };
    platform_host_.emplace(std::move(platform));
  }
}

HttpRequest HeadRoutes::without_ui_prefix(HttpRequest request) {
  if (!request.target.starts_with(kUiPrefix)) return request;
  request.target.erase(0, kUiPrefix.size() - 1);
  if (request.target == "/" || request.target.starts_with("/?"))
    request.target.replace(0, 1, kUiPage);
  return request;
}

bool HeadRoutes::is_public(const HttpRequest& request) {
  const auto target = parse_target(request.target);
  if (!target || target->path().find("..") != std::string::npos) return false;
  return std::ranges::count(kPublicPaths, target->path()) > 0 ||
         target->path().starts_with("/static/");
}

std::optional<HttpResponse> HeadRoutes::answer(const std::shared_ptr<ClusterSession>& session,
                                               const HttpRequest& request) {
  const auto target = parse_target(request.target);
  Answered response = target ? route(session, request, *target) : target.error();
  return response ? *std::move(response) : error_response(request.target, response.error());
}

Answered HeadRoutes::route(const std::shared_ptr<ClusterSession>& session,
                           const HttpRequest& request, const RequestTarget& target) {
  LiveCluster& cluster = *session->cluster;
  const std::string path = target.path();
  const bool writes = request.method != "GET" && request.method != "HEAD";
  if (writes && path != "/api/authenticate" && is_from_browser(request))
    return answered(text_response(405, "Browsers may only read.\n"));
  if (writes && std::ranges::count(kReadOnlyPaths, path) > 0)
    return answered(wrong_method("GET, HEAD"));
  if (request.method != "POST" && (path == "/report_events" || path == "/api/task_events"))
    return answered(wrong_method("POST"));

  if (path == "/ray")
    return answered(HttpResponse{.status = 302, .headers = {{"Location", "ray/"}}});
  if (path == "/api/gcs_healthz" || path == "/-/healthz") {
    const auto alive = cluster.gcs().session_name(after(5s));
    return answered(alive ? text_response(200, "success")
                          : text_response(503, alive.error().message));
  }
  if (path == "/api/authentication_mode") {
    return answered(HttpResponse{
        .body = fmt::format(R"({{"authentication_mode":"{}"}})",
                            cluster.gcs().credentials().token.empty() ? "disabled" : "token")});
  }
  if (path == "/usage_stats_enabled")
    return answered(HttpResponse{
        .body =
            R"({"result":true,"msg":"","data":{"usageStatsEnabled":false,"usageStatsPromptEnabled":false}})"});
  if (path == "/cluster_id") {
    return answered(HttpResponse{
        .body =
            fmt::format(R"({{"result":true,"msg":"","data":{{"clusterId":"{}"}}}})", cluster_id_)});
  }
  if (path == "/api/prometheus/sd") {
    TRY_ASSIGN(std::string targets, service_discovery(cluster, after(kCallTime)));
    return answered(
        HttpResponse{.headers = {{"Cache-Control", "no-store"}}, .body = std::move(targets)});
  }
  if (path.starts_with("/api/packages/")) return answered(package(cluster.gcs(), request, target));
  if (path == "/report_events") return answered(take_events(cluster, request));
  if (path == "/api/task_events") {
    TRY(session->jobs->receiver().take_tasks(request.body));
    return answered(HttpResponse{.body = R"({"result":true,"msg":"","data":{}})"});
  }
  if (path == "/api/task_events/query" && writes)
    return answered(answer_task_events_query(cluster.service(), request));
  if (path == "/api/jobs" || path.starts_with("/api/jobs/")) {
    if (writes) return answered(change_job(cluster, request, target));
    if (target.segments.size() == 5 && path.ends_with("/logs/tail"))
      return answered(follow_job_log(session, request, target));
    if (target.segments.size() == 4 && path.ends_with("/stop"))
      return answered(wrong_method("POST"));
  }
  if (path == "/api/v0/platform_events" && platform_host_)
    return answered(platform_host_->proxy(request));
  if (is_under(path, kServePaths) || is_route_of_ray_serve(target))
    return answered(serve_host_.proxy(request));
  if (is_under(path, kDashboardPaths) ||
      (path == "/api/cluster_status" && find_field(target.query, "format") == "1")) {
    HttpRequest passed = request;
    if (path == kUiPage) passed.target = "/";
    return answered(dashboard_host_.proxy(passed));
  }
  return std::optional<HttpResponse>();
}

}  // namespace rayscope
