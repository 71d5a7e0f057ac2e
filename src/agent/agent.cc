#include "agent/agent.h"

#include <list>
#include <thread>

#include "agent/agent_auth.h"
#include "agent/agent_ports.h"
#include "agent/cloudwatch_link.h"
#include "agent/events/event_forwarding.h"
#include "agent/logs/log_shipping.h"
#include "agent/metrics/metrics_service.h"
#include "agent/metrics/node_reporter.h"
#include "agent/process/agent_log.h"
#include "agent/process/raylet_watch.h"
#include "agent/process/registration.h"
#include "agent/services/health_routes.h"
#include "agent/services/library_service.h"
#include "agent/services/node_services.h"
#include "agent/services/process_service.h"
#include "base/system.h"
#include "base/text.h"
#include "base/version.h"
#include "net/http/http_server.h"
#include "ray/tasks/pushed_tasks.h"

namespace rayscope {
namespace {

constexpr Millis kGcsCallTime = 2s;
constexpr Millis kRetryPause = 1s;
constexpr Millis kCheckPause = 10s;
// The agent exits this long after it starts to stop, even if a call to a hung peer is still open.
constexpr Millis kStopTime = 2s;

constexpr HttpLimits kScrapeLimits{.max_connections = 128, .max_body = 4096, .request_time = 5min};
constexpr HttpLimits kApiLimits{.max_connections = 256};

class Agent {
 public:
  Agent(AgentOptions options, const Credentials& credentials)
      : options_(std::move(options)),
        hosts_(listen_hosts_for(options_.node_ip)),
        gcs_(options_.gcs, credentials),
        metrics_token_(metrics_token(options_, credentials)),
        registry_(options_.collect_metrics ? std::make_unique<Registry>(load_metrics_policy())
                                           : nullptr),
        rpc_(credentials, {.max_message = kLargestEventBatch}) {}

  ~Agent() {
    if (cloudwatch_) cloudwatch_->begin_stop();
    rpc_.stop();
    events_.reset();
    logs_.reset();
    http_servers_.clear();
  }

  // The raylet waits for the port files, so they are written before any other process is called.
  Status start() {
    rpc_.add_raw("/ray.rpc.ReporterService/HealthCheck",
                 [](std::string_view) { return std::string(); });
    serve_metric_reports(rpc_, registry_.get());
    services_.emplace(options_, rpc_, gcs_.credentials());
    const AgentHello hello{options_.session_name, options_.node_id, random_hex(8), 0,
                           log_folder_id(options_.log_dir)};
    events_.emplace(options_, gcs_, hello, rpc_, services_->python_host());
    serve_vitals(rpc_, [this] { return vitals(); });
    processes_.emplace(options_, raylet_pid(), rpc_);
    libraries_.emplace(
        options_, hello.incarnation, registry_.get(), [this] { return worker_pids(); }, rpc_);
    TRY(rpc_port_.open([this](int port) { return rpc_.start(hosts_.rpc, port); }));
    for (Listener& listener : http_port_.open_listeners(hosts_.http)) {
      http_servers_.emplace_back(
          std::move(listener), [this](const auto& request) { return answer(request); }, kApiLimits);
    }
    if (registry_) serve_scrapes(metrics_port_.open_listeners(hosts_.metrics));
    port_file_outage_.note(write_port_files());
    log_info("rayscope {} is the agent of node {}: gRPC port {}, HTTP port {}, metrics port {}",
             rayscope_version(), options_.node_id, rpc_port_.number(), http_port_.number(),
             metrics_port_.number());

    registration_.emplace([this] { return refresh_registration(); });
    reporter_.emplace(options_, gcs_, raylet_pid(), registry_.get());
    processes_->start(*reporter_);
    is_started_ = true;
    events_->start();
    logs_.emplace(options_, gcs_, hello);
    cloudwatch_ = start_cloudwatch_export(options_, gcs_, registry_.get());
    return {};
  }

  Status announce_raylet_death() const {
    return report_raylet_death(options_, publisher_for(options_, gcs_), after(kRetryPause));
  }

 private:
  std::set<int> worker_pids() const {
    return is_started_ ? reporter_->latest().raylet_pids : std::set<int>();
  }

  Vitals vitals() const {
    if (!is_started_) return {};
    Vitals vitals = reporter_->vitals();
    if (!registry_) {
      vitals.metrics_problem = "it was started with metrics collection off";
    } else if (port_is_taken_) {
      vitals.metrics_problem = "another process holds the metrics port that Ray advertises for it";
    }
    return vitals;
  }

  HttpResponse answer(const HttpRequest& request) {
    if (auto refusal = refuse_browser(request)) return *std::move(refusal);
    const std::string_view path =
        std::string_view(request.target).substr(0, request.target.find('?'));
    if (auto health = answer_health_probe(path, options_, gcs_)) return *std::move(health);
    if (auto refusal = refuse_without_token(request, gcs_.credentials().token))
      return *std::move(refusal);
    if (auto response = services_->handle(request)) return *std::move(response);
    return text_response(404, "The node agent has no such route.\n");
  }

  void serve_scrapes(std::vector<Listener> listeners) {
    for (Listener& listener : listeners) {
      scrape_servers_.emplace_back(
          std::move(listener),
          [this](const auto& request) {
            return answer_scrape(request, *registry_, metrics_token_);
          },
          kScrapeLimits);
    }
  }

  Status write_port_files() {
    for (AgentPort* port : {&rpc_port_, &metrics_port_, &http_port_}) TRY(port->announce());
    return {};
  }

  // Keeps the metrics port, the port files and the entry in the GCS up to date. A taken port, a
  // full disk or a restart of the GCS can each leave one of them missing.
  Clock::duration refresh_registration() {
    const int advertised = metrics_port_.expected();
    if (registry_ && advertised > 0 && advertised != metrics_port_.number() &&
        !has_advertised_port_) {
      auto listeners = listen_on_all(hosts_.metrics, advertised);
      has_advertised_port_ = listeners.has_value();
      port_is_taken_ = !listeners;
      if (listeners) {
        log_info("port {} has come free, and serves metrics too", advertised);
        serve_scrapes(*std::move(listeners));
      }
    }
    const bool written = port_file_outage_.note(write_port_files());
    const bool registered = registration_outage_.note(register_agent(
        gcs_, options_, http_port_.number(), rpc_port_.number(), after(kGcsCallTime)));
    return written && registered ? kCheckPause : kRetryPause;
  }

  const AgentOptions options_;
  const ListenHosts hosts_;
  const GcsClient gcs_;
  const std::string metrics_token_;
  const std::unique_ptr<Registry> registry_;
  AgentPort rpc_port_{options_, "metrics_agent_port", options_.grpc_port};
  AgentPort http_port_{options_, "dashboard_agent_listen_port", options_.http_port};
  AgentPort metrics_port_{options_, "metrics_export_port", options_.metrics_port};
  OutageLog port_file_outage_{"write the port files"};
  OutageLog registration_outage_{"register with the GCS"};
  RpcServer rpc_;
  std::list<HttpServer> http_servers_;
  std::list<HttpServer> scrape_servers_;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> port_is_taken_ = false;
  bool has_advertised_port_ = false;
  std::optional<Periodic> registration_;
  std::optional<NodeReporter> reporter_;
  std::optional<ProcessService> processes_;
  std::optional<LibraryService> libraries_;
  std::optional<NodeServices> services_;
  std::optional<EventForwarding> events_;
  std::optional<LogShipping> logs_;
  std::unique_ptr<cloudwatch::Exporter> cloudwatch_;
};

void exit_after(Millis wait) {
  std::thread([wait] {
    std::this_thread::sleep_for(wait);
    std::_Exit(0);
  }).detach();
}

}  // namespace

Result<int> run_agent(const std::vector<std::string>& words) {
  block_stop_signals();
  prepare_grpc();
  TRY_ASSIGN(const AgentOptions options, parse_agent_options(words));
  const AgentLog log(options);
  TRY_ASSIGN(const Credentials credentials, load_agent_credentials(options));
  Agent agent(options, credentials);
  TRY(agent.start());

  const StopReason reason = wait_for_stop_reason([&log] { log.keep_bounded(); });
  exit_after(kStopTime);
  log_info("stopping: {}", reason == StopReason::Signal ? "a signal came" : "the raylet has ended");
  if (reason == StopReason::RayletGone) {
    OutageLog("tell the drivers about the raylet").note(agent.announce_raylet_death());
  }
  return 0;
}

}  // namespace rayscope
