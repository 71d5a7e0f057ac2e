#include "server/head/head.h"

#include <filesystem>
#include <fstream>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

// Ray's own limit on a package.
constexpr HttpLimits kDashboardLimits{
    .max_connections = 512, .max_body = 100U << 20U, .request_time = 5min};
constexpr int kDefaultMetricsPort = 44227;

}  // namespace

Status Head::start() {
  const DashboardOptions& dashboard = *options_.dashboard;
  Address advertised = dashboard.listen;
  if (dashboard.serves) {
    TRY_ASSIGN(Listener listener, bind_dashboard_port());
    advertised.port = listener.address().port;
    http_.emplace(
        std::move(listener), [this](const HttpRequest& request) { return answer(request); },
        kDashboardLimits);
  }
  advertised.host = is_loopback(advertised.host)
                        ? (advertised.host == "localhost" ? "127.0.0.1" : advertised.host)
                        : options_.node_ip;
  registration_.emplace(options_, advertised, serve_metrics());
  upkeep_.emplace([this] {
    registration_outage_.note(registration_->maintain(*connection_.current()->cluster, after(5s)));
    return 1s;
  });
  return {};
}

// Clients keep the address, so a server that is started again takes the port that it had.
Result<Listener> Head::bind_dashboard_port() const {
  const DashboardOptions& dashboard = *options_.dashboard;
  const std::string host =
      dashboard.listen.host == "localhost" ? "127.0.0.1" : dashboard.listen.host;
  const std::string note = options_.session_dir + "/rayscope_dashboard_port";
  const auto noted = read_file(note);
  const int first =
      static_cast<int>(parse_int(noted ? *noted : "").value_or(dashboard.listen.port));
  Result<Listener> listener = Listener::bind({host, first});
  for (int retry = 1; !listener && !noted && retry <= dashboard.port_retries; ++retry)
    listener = Listener::bind({host, first + retry});
  if (listener) std::ofstream(note) << listener->address().port;
  return listener;
}

// Listens on every interface, as Ray's head does, because Prometheus may connect through loopback
// or another network. If the port is taken, the metrics are still on the server's other ports.
std::optional<Address> Head::serve_metrics() {
  const std::string& node_ip = options_.node_ip;
  const std::string everywhere = node_ip.find(':') != std::string::npos ? "::" : "0.0.0.0";
  auto listener = Listener::bind(
      {is_loopback(node_ip) ? node_ip : everywhere,
       static_cast<int>(
           parse_int(env("DASHBOARD_METRIC_PORT").value_or("")).value_or(kDefaultMetricsPort))});
  if (!listener) {
    log_warning("cannot serve metrics: {}", listener.error().message);
    return std::nullopt;
  }
  const auto scrape = [this](HttpRequest request) {
    request.target = "/metrics";
    return handler_.answer(request, {.hosts = HostPolicy::Network});
  };
  metrics_.emplace(*std::move(listener), scrape, HttpLimits{.max_connections = 64});
  return Address{node_ip, metrics_->address().port};
}

HttpResponse Head::answer(const HttpRequest& sent) {
  // Only the UI's requests are copied, as a package may be large.
  const std::optional<HttpRequest> of_ui = sent.target.starts_with("/ray/")
                                               ? std::optional(HeadRoutes::without_ui_prefix(sent))
                                               : std::nullopt;
  const HttpRequest& request = of_ui ? *of_ui : sent;
  const auto session = connection_.current();
  HttpResponse response =
      handler_.answer(request, {.hosts = host_policy_for(options_.dashboard->listen.host),
                                .is_public = HeadRoutes::is_public(request),
                                .pre_handler = [&] { return routes_.answer(session, request); }});
  if (response.stream) {
    // The stream keeps its session alive, because another cluster may replace it meanwhile.
    response.stream = [session, stream = std::move(response.stream)](BodyStream& body) {
      return stream(body);
    };
  }
  return response;
}

}  // namespace rayscope
