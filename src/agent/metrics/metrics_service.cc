#include "agent/metrics/metrics_service.h"

#include "agent/agent_auth.h"
#include "agent/metrics/gzip_body.h"
#include "base/counters.h"
#include "base/system.h"
#include "base/text.h"
#include "metrics/own_counters.h"
#include "metrics/prometheus_text.h"
#include "net/http/origin.h"
#include "ray/agent/metric_decoders.h"

namespace rayscope {
namespace {

LossCounter malformed_reports("metric_report_malformed", "Metric reports that did not decode.");

RpcServer::Handler report_handler(Registry* registry,
                                  std::function<Status(std::string_view, MetricSink&)> decode) {
  return [registry, decode = std::move(decode)](std::string_view request) -> Result<std::string> {
    if (registry == nullptr) return std::string();
    const Status taken =
        registry->record(Clock::now(), [&](MetricSink& sink) { return decode(request, sink); });
    if (taken) return std::string();
    malformed_reports.add();
    return taken.error();
  };
}

}  // namespace

void serve_metric_reports(RpcServer& server, Registry* registry) {
  const bool counters_as_gauges =
      parse_bool(env("RAY_EXPORT_COUNTER_AS_GAUGE").value_or("1")).value_or(false);
  server.add_raw(kOtlpExportMethod, report_handler(registry, decode_otlp));
  server.add_raw(kOpenCensusMethod,
                 report_handler(registry, [=](std::string_view request, auto& sink) {
                   return decode_opencensus(request, counters_as_gauges, sink);
                 }));
}

HttpResponse answer_scrape(const HttpRequest& request, const Registry& registry,
                           const std::string& token) {
  static const std::vector<std::string> kAllowedHosts = allowed_hosts_setting();
  if (auto refusal = token.empty() ? check_origin(request, HostPolicy::Network, kAllowedHosts)
                                   : refuse_without_token(request, token)) {
    return *std::move(refusal);
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return text_response(405, "Metrics are read with GET.\n");
  }
  const auto produce = [&registry](const PieceWriter& write) -> Status {
    TRY(registry.scrape(write));
    std::string own;
    append_own_counters(own);
    return write(own);
  };
  HttpResponse response;
  response.content_type = kPrometheusContentType;
  if (accepts_gzip(request)) {
    response.headers.emplace_back("Content-Encoding", "gzip");
    response.stream = [produce](BodyStream& body) { return write_gzipped(body, produce); };
  } else {
    response.stream = [produce](BodyStream& body) {
      return produce([&body](std::string_view piece) { return body.write(piece); });
    };
  }
  return response;
}

}  // namespace rayscope
