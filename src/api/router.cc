#include "api/router.h"

#include <algorithm>

#include "api/routes/route_lists.h"
#include "api/routing.h"
#include "base/json.h"
#include "base/text.h"

namespace rayscope {
namespace {

struct ErrorSpelling {
  ErrorKind kind;
  std::string_view name;
  int status;
};

constexpr std::array<ErrorSpelling, 8> kErrors = {{
    {ErrorKind::InvalidArgument, "invalid_argument", 400},
    {ErrorKind::NotFound, "not_found", 404},
    {ErrorKind::Unauthenticated, "unauthenticated", 401},
    {ErrorKind::Unavailable, "unavailable", 503},
    {ErrorKind::Timeout, "timeout", 504},
    {ErrorKind::Overloaded, "overloaded", 429},
    {ErrorKind::Unsupported, "unsupported", 501},
    {ErrorKind::Internal, "internal", 500},
}};

enum class ErrorShape : std::uint8_t { Ours, RaysEnvelope, RaysText };

// Ray's clients tell an error from an answer by its shape: KubeRay's takes any JSON from
// /api/jobs/ID for a job.
ErrorShape error_shape_of(std::string_view target) {
  // The router ignores empty segments and letter case, so this must too.
  const auto parsed = parse_target(target.substr(0, target.find('?')));
  const std::string path = to_lower(parsed ? parsed->path() : target);
  if (target.empty() ||
      (path.starts_with("/api/v1") && !(parsed && is_route_of_ray_serve(*parsed))))
    return ErrorShape::Ours;
  const bool has_envelope = path == "/api/task_events" ||
                            (path.starts_with("/api/v0/") && !path.starts_with("/api/v0/logs/"));
  return has_envelope ? ErrorShape::RaysEnvelope : ErrorShape::RaysText;
}

// Ray's libraries retry only after a 500. From the routes for logs and profiles, they take a 404 to
// mean that the route does not exist.
int rays_status(std::string_view target, int status) {
  const bool lacks_404 = target.starts_with("/api/v0/logs/") || target.starts_with("/task/") ||
                         target.starts_with("/worker/");
  return status > 500 || status == 401 || (status == 404 && lacks_404) ? 500 : status;
}

// Ray answers a wrong path or method in plain text everywhere.
HttpResponse routing_error(std::string_view target, int status, const Error& error) {
  HttpResponse response = error_shape_of(target) == ErrorShape::Ours
                              ? error_response(target, error)
                              : text_response(status, error.message);
  response.status = status;
  return response;
}

Result<HttpResponse> dispatch(StateService& state, const HttpRequest& request) {
  TRY_ASSIGN(const RequestTarget target, parse_target(request.target));
  std::vector<std::string_view> paths;
  for (const Route& route : all_routes()) {
    paths.push_back(route.path);
    const auto id = match_path(route.path, target.segments);
    if (!id) continue;
    if (auto refusal = check_method(request, route.path)) return *std::move(refusal);
    // Ray's clients send parameters of their own.
    if (route.filtered == nullptr && route.path.starts_with("/api/v1/"))
      TRY(check_parameters(route.path, route.parameters, target.query));
    TRY_ASSIGN(const Deadline deadline, deadline_in(target.query));
    return route.handle({state, target.query, *id, deadline});
  }
  return no_such_route(request, target, paths);
}

}  // namespace

std::optional<std::string> match_path(std::string_view path,
                                      const std::vector<std::string>& segments) {
  const auto wanted = split(path.substr(1), '/');
  if (wanted.size() != segments.size()) return std::nullopt;
  std::string id;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == "{id}") {
      id = segments[i];
    } else if (wanted[i] != segments[i] &&
               wanted[i] != replace_all(to_lower(segments[i]), "-", "_")) {
      return std::nullopt;
    }
  }
  return id;
}

std::optional<HttpResponse> check_method(const HttpRequest& request, std::string_view path) {
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  HttpResponse refusal = routing_error(request.target, 405, invalid("{} takes only GET.", path));
  refusal.headers.emplace_back("Allow", "GET, HEAD");
  return refusal;
}

Status check_parameters(std::string_view path, const std::vector<Parameter>& parameters,
                        const Fields& query) {
  std::vector<std::string_view> known = {"timeout"};
  for (const Parameter& parameter : parameters) known.push_back(parameter.name);
  for (const auto& [name, value] : query) {
    if (std::ranges::count(known, to_lower(name)) == 0)
      return invalid("{} has no parameter {}. {}", path, quote(name), suggest(name, known));
  }
  return {};
}

Result<Deadline> deadline_in(const Fields& query) {
  TRY_ASSIGN(const Millis timeout, parse_timeout(find_field(query, "timeout").value_or("")));
  return after(timeout);
}

HttpResponse no_such_route(const HttpRequest& request, const RequestTarget& target,
                           const std::vector<std::string_view>& paths) {
  const auto near = nearest(target.path(), paths);
  return routing_error(
      request.target, 404,
      fail(ErrorKind::NotFound, "there is no route {}. {}", quote(target.path()),
           near ? fmt::format("Did you mean {}?", *near) : "/api/v1/openapi.json lists them."));
}

const std::vector<Route>& all_routes() {
  static const std::vector<Route> kRoutes = [] {
    std::vector<Route> routes;
    for (const auto add :
         {add_about_routes, add_state_routes, add_ray_state_routes, add_log_routes,
          add_cluster_routes, add_doctor_routes, add_report_routes, add_job_routes,
          add_stack_routes, add_process_routes, add_sample_routes, add_ray_status_routes,
          add_sql_routes, add_timeline_routes, add_lane_routes, add_chart_routes})
      add(routes);
    return routes;
  }();
  return kRoutes;
}

HttpResponse answer_api(StateService& state, const HttpRequest& request) {
  Result<HttpResponse> response = dispatch(state, request);
  return response ? *std::move(response) : error_response(request.target, response.error());
}

bool is_route_of_ray_serve(const RequestTarget& target) {
  return target.segments.size() > 4 && to_lower(target.path()).starts_with("/api/v1/applications/");
}

HttpResponse error_response(std::string_view target, const Error& error) {
  const ErrorSpelling& spelling = *std::ranges::find(kErrors, error.kind, &ErrorSpelling::kind);
  const ErrorShape shape = error_shape_of(target);
  HttpResponse response{.status = shape == ErrorShape::Ours ? spelling.status
                                                            : rays_status(target, spelling.status)};
  JsonWriter out;
  if (shape == ErrorShape::RaysText) {
    response = text_response(response.status, valid_utf8(error.message));
  } else if (shape == ErrorShape::RaysEnvelope) {
    out.begin_object().key("result").boolean(false).key("msg").text(error.message);
    response.body =
        out.key("data").begin_object().key("result").null().end_object().end_object().take();
  } else {
    out.begin_object().key("error").begin_object();
    out.key("kind").text(spelling.name).key("message").text(error.message);
    response.body = out.end_object().end_object().take();
  }
  if (error.kind == ErrorKind::Overloaded) response.headers.emplace_back("Retry-After", "1");
  return response;
}

Error error_in(const HttpResponse& response) {
  if (const auto body = parse_json(response.body)) {
    const Json& error = member(*body, "error");
    const auto* known =
        std::ranges::find(kErrors, text_of(member(error, "kind")), &ErrorSpelling::name);
    if (known != kErrors.end())
      return {known->kind, std::string(text_of(member(error, "message")))};
  }
  const auto* known = std::ranges::find(kErrors, response.status == 403 ? 401 : response.status,
                                        &ErrorSpelling::status);
  return fail(known != kErrors.end() ? known->kind : ErrorKind::Unavailable,
              "the server answered {}: {}", response.status,
              trim(std::string_view(response.body).substr(0, 300)));
}

}  // namespace rayscope
