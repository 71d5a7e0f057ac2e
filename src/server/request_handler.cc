#include "server/request_handler.h"

#include "api/router.h"
#include "api/routing.h"
#include "base/counters.h"
#include "base/system.h"
#include "metrics/own_counters.h"
#include "net/token.h"
#include "server/watch/finding_metrics.h"
#include "server/web_ui.h"

namespace rayscope {
namespace {

Counter requests("api_requests", "Requests that the API answered.");
Counter busy_refusals("api_requests_refused",
                      "Requests answered 429 because too many were in flight.");
Counter failures("api_requests_failed", "Requests answered with a status of 500 or above.");

// The route reports a wrong target or timeout itself.
Deadline deadline_of(const HttpRequest& request) {
  const auto target = parse_target(request.target);
  const auto deadline = deadline_in(target ? target->query : Fields());
  return deadline ? *deadline : after(30s);
}

}  // namespace

RequestContext context_of_cluster(const StateGetter& state, std::string token) {
  const auto gauges = [state] {
    const auto current = state(after(2s));
    return current ? finding_gauges(**current) : "";
  };
  return {.token = std::move(token),
          .ui_file = [](auto method, auto path) { return answer_web_ui(method, path); },
          .answer = [state](const auto& request) { return answer_from_state(state, request); },
          .gauges = gauges};
}

HttpResponse answer_from_state(const StateGetter& get_state, const HttpRequest& request) {
  const auto state = get_state(deadline_of(request));
  if (!state) return error_response(request.target, state.error());
  HttpResponse response = answer_api(**state, request);
  if (response.stream) {
    response.stream = [alive = *state, stream = std::move(response.stream)](BodyStream& body) {
      return stream(body);
    };
  }
  return response;
}

HttpResponse RequestHandler::answer(const HttpRequest& request, const PortPolicy& policy) {
  const RequestContext context = context_();
  const std::string_view path =
      std::string_view(request.target).substr(0, request.target.find('?'));
  // The UI's files are public: they say nothing about the cluster, and the UI is what asks the user
  // for the token.
  if (auto file = context.ui_file(request.method, path)) return *std::move(file);
  const bool is_open = context.token.empty() || policy.is_public ||
                       (path == "/metrics" && env_flag("RAY_AUTH_SKIP_METRICS"));
  // With a token set, the public routes reveal nothing to a page on another site, so any host may
  // ask.
  const HostPolicy hosts =
      policy.is_public && !context.token.empty() ? HostPolicy::Any : policy.hosts;
  if (auto refusal = is_open ? check_origin(request, hosts, allowed_hosts_)
                             : check_token(request, context.token)) {
    return *std::move(refusal);
  }
  if (path == "/metrics") return own_metrics(context);
  // This comes before the gate, because health probes must not be refused, and a request that waits
  // for Python must not hold a ticket.
  if (auto response = policy.pre_handler ? policy.pre_handler() : std::nullopt)
    return *std::move(response);

  const AdmissionGate::Ticket ticket = gate_.enter();
  if (!ticket) {
    busy_refusals.add();
    return error_response(path,
                          {ErrorKind::Overloaded,
                           "the server has too many requests in flight. Try again in a second."});
  }
  HttpResponse response = context.answer(request);
  requests.add();
  if (response.status >= 500) failures.add();
  if (response.stream) {
    const bool is_timeline = path.find("/timeline") != std::string_view::npos;
    const std::shared_ptr<AdmissionGate> ticket = (is_timeline ? timelines_ : streams_).enter();
    if (!ticket) {
      busy_refusals.add();
      return error_response(
          path, fail(ErrorKind::Overloaded, "the server is streaming too many {}. Try again later.",
                     is_timeline ? "timelines" : "logs"));
    }
    response.stream = [ticket, stream = std::move(response.stream)](BodyStream& body) {
      return stream(body);
    };
  }
  return response;
}

HttpResponse RequestHandler::own_metrics(const RequestContext& context) {
  HttpResponse response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  append_own_counters(response.body);
  response.body += context.gauges();
  response.body +=
      fmt::format("# HELP {0} Requests that are being answered.\n# TYPE {0} gauge\n{0} {1}\n",
                  "rayscope_api_requests_in_flight", gate_.in_flight());
  return response;
}

}  // namespace rayscope
