#include "server/head_routes.h"

#include <thread>

#include "api/job_routes.h"
#include "api/router.h"
#include "base/text.h"
#include "net/http_proxy.h"
#include "net/socket.h"
#include "net/token.h"
#include "ray/agent_directory.h"
#include "ray/event_reads.h"
#include "ray/job_calls.h"
#include "server/head_duties.h"

namespace rayscope {
namespace {

using Answered = Result<std::optional<HttpResponse>>;

constexpr Millis kCallTime = 30s;
constexpr Millis kPollPause = 100ms;
constexpr std::string_view kUiPrefix = "/ray/";
// Stands for the UI's first page, as / itself is ours.
constexpr std::string_view kUiPage = "/ray-ui";

constexpr std::array<std::string_view, 3> kServePaths = {"/api/serve", "/api/ray",
                                                         "/api/v1/applications"};
constexpr std::array<std::string_view, 20> kDashboardPaths = {"/static",
                                                              "/favicon.ico",
                                                              "/timezone",
                                                              "/nodes",
                                                              "/logical",
                                                              "/events",
                                                              "/memory_profile",
                                                              "/worker/gpu_profile",
                                                              "/worker/jax_profile",
                                                              "/api/data",
                                                              "/api/train",
                                                              "/api/grafana_health",
                                                              "/api/prometheus_health",
                                                              "/api/component_activities",
                                                              "/api/authenticate",
                                                              "/api/profiling_enabled",
                                                              "/api/v0/platform_events",
                                                              "/api/v0/runtime_env_redaction",
                                                              "/api/task_events/query",
                                                              kUiPage};
constexpr std::array<std::string_view, 7> kPublicPaths = {"/ray",
                                                          kUiPage,
                                                          "/favicon.ico",
                                                          "/api/authentication_mode",
                                                          "/api/authenticate",
                                                          "/api/gcs_healthz",
                                                          "/-/healthz"};

bool is_under(std::string_view path, std::span<const std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    return path == folder || (path.starts_with(folder) && path[folder.size()] == '/');
  });
}

Answered answered(Result<HttpResponse> response) {
  if (!response) return response.error();
  return std::optional(*std::move(response));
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

// Ray's client takes a WebSocket that is still being opened in its stride, so the wait is here.
Result<Address> agent_of_driver(LiveCluster& cluster, const std::string& id) {
  for (const Deadline deadline = after(20min); Clock::now() < deadline;
       std::this_thread::sleep_for(5 * kPollPause)) {
    TRY_ASSIGN(const Record job, find_job_exactly(cluster.service(), id, after(kCallTime)));
    const std::string url = job.text("driver_agent_http_address");
    if (url.starts_with("http://")) return parse_address(url.substr(7));
    if (job.text("status") != "PENDING") break;
  }
  return head_agent(cluster);
}

// A node's agent has the same routes, and does the work.
Result<HttpResponse> pass_job_request(LiveCluster& cluster, HttpRequest request,
                                      const RequestTarget& target) {
  const bool is_tail = request.method == "GET";
  TRY_ASSIGN(const Address agent,
             is_tail ? agent_of_driver(cluster, target.segments[2]) : head_agent(cluster));
  request.target = "/api/job_agent/jobs/";
  for (std::size_t i = 2; i < target.segments.size(); ++i)
    request.target += (i > 2 ? "/" : "") + percent_encode(target.segments[i]);
  return proxy_request(agent, request);
}

Result<HttpResponse> package(const GcsClient& gcs, const HttpRequest& request,
                             const RequestTarget& target) {
  if (target.segments.size() != 4 || target.segments[2] != "gcs")
    return invalid("a package is at /api/packages/gcs/NAME.");
  const std::string uri = "gcs://" + target.segments[3];
  if (request.method == "PUT") {
    TRY(gcs.kv_put("", uri, request.body, after(5min)));
    return text_response(200, "");
  }
  TRY_ASSIGN(const bool exists, pin_package(gcs, uri, after(kCallTime)));
  return exists ? text_response(200, "")
                : text_response(404, fmt::format("There is no package {}.\n", uri));
}

Result<HttpResponse> take_events(LiveCluster& cluster, const HttpRequest& request) {
  TRY_ASSIGN(const Json lines, parse_json(request.body));
  std::vector<Row> rows;
  for (const Json& line : elements(lines)) {
    if (auto row = event_row(text_of(line), "", cluster.sources().intake()))
      rows.push_back(*std::move(row));
  }
  TRY(cluster.sources().add_events(rows, true));
  return HttpResponse{.body = R"({"result":true,"success":true,"msg":"","data":{}})"};
}

}  // namespace

HeadRoutes::HeadRoutes(const ServerOptions& options)
    : serve_host_(host_options(options, "serve")),
      dashboard_host_(host_options(options, "dashboard")) {}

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

std::optional<HttpResponse> HeadRoutes::answer(Attached& attached, const HttpRequest& request) {
  const auto target = parse_target(request.target);
  Answered response = target ? route(attached, request, *target) : target.error();
  return response ? *std::move(response) : error_response(request.target, response.error());
}

Answered HeadRoutes::route(Attached& attached, const HttpRequest& request,
                           const RequestTarget& target) {
  LiveCluster& cluster = *attached.cluster;
  const std::string path = target.path();
  const bool writes = request.method != "GET" && request.method != "HEAD";
  if (writes && path != "/api/authenticate" && is_from_browser(request))
    return answered(text_response(403, "Browsers may only read.\n"));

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
  if (path == "/api/prometheus/sd") {
    TRY_ASSIGN(std::string targets, service_discovery(cluster, after(kCallTime)));
    return answered(
        HttpResponse{.headers = {{"Cache-Control", "no-store"}}, .body = std::move(targets)});
  }
  if (path.starts_with("/api/packages/")) return answered(package(cluster.gcs(), request, target));
  if (path == "/report_events" && writes) return answered(take_events(cluster, request));
  if (path == "/api/task_events" && writes) {
    TRY(attached.keeper->intake().take_tasks(request.body));
    return answered(HttpResponse{.body = R"({"result":true,"msg":"","data":{}})"});
  }
  const bool is_tail = target.segments.size() == 5 && path.ends_with("/logs/tail");
  if ((path == "/api/jobs" || path.starts_with("/api/jobs/")) && (writes || is_tail))
    return answered(pass_job_request(cluster, request, target));
  if (is_under(path, kServePaths)) return answered(serve_host_.proxy(request));
  if (is_under(path, kDashboardPaths) ||
      (path == "/api/cluster_status" && find_field(target.query, "format") == "1")) {
    HttpRequest passed = request;
    if (path == kUiPage) passed.target = "/";
    return answered(dashboard_host_.proxy(passed));
  }
  return std::optional<HttpResponse>();
}

}  // namespace rayscope
