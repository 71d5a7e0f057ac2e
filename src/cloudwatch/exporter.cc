#include "cloudwatch/exporter.h"

#include <list>

#include "aws/backoff.h"
#include "aws/credential_sources.h"
#include "base/counters.h"
#include "base/mutex.h"
#include "base/periodic.h"
#include "base/system.h"
#include "base/units.h"
#include "cloudwatch/alarms.h"
#include "cloudwatch/config/alarm_file.h"
#include "cloudwatch/logs/log_export.h"
#include "cloudwatch/metrics/host_readings.h"
#include "cloudwatch/node_facts.h"
#include "model/secrets.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::string_view kParameterPrefix = "ssm:";
constexpr Millis kTick = 1s;
// A worker reads Parameter Store itself once the head has missed about this many polls.
constexpr int kPollsBeforeTakeover = 2;
constexpr Millis kAlarmWritePause = 400ms;  // AWS allows three a second

Counter config_loads("cloudwatch_configs_loaded",
                     "Times that a new CloudWatch config took effect.");
Counter config_failures("cloudwatch_config_failures", "Times that the config was not readable.");

Millis poll_interval() {
  const std::string text = env("RAYSCOPE_CLOUDWATCH_POLL").value_or("30s");
  const double ms = parse_duration_ms(text).value_or(0);
  if (ms >= 100 && ms <= 1e9) return Millis(static_cast<std::int64_t>(ms));
  log_warning("RAYSCOPE_CLOUDWATCH_POLL takes a time such as 30s, not '{}'", text);
  return 30s;
}

struct Settings {
  Aws aws;
  std::string cluster;
  std::string instance_id;
  AgentConfig agent;
  std::vector<Json> alarms;
};
using SharedSettings = std::shared_ptr<const Settings>;

// Repeats a step on its own thread. The step returns the pause before the next one, and a failure
// causes a backoff instead. `last_step` runs once at shutdown.
class Job {
 public:
  Job(std::string_view name, std::function<Result<Millis>()> step,
      std::function<Status()> last_step = nullptr)
      : step_(std::move(step)), last_step_(std::move(last_step)), outage_(name) {
    thread_.emplace([this] {
      const Result<Millis> pause = step_();
      if (!outage_.note(pause)) return backoff_.next();
      backoff_.reset();
      return *pause;
    });
  }

  void begin_stop() {
    if (stopper_.joinable()) return;
    stopper_ = std::jthread([this] {
      thread_.reset();
      try {
        if (last_step_) outage_.note(last_step_());
      } catch (const std::exception& error) {
        log_line(LogLevel::Error, error.what());
      }
    });
  }

 private:
  std::function<Result<Millis>()> step_;
  std::function<Status()> last_step_;
  OutageLog outage_;
  aws::Backoff backoff_;
  std::optional<Periodic> thread_;
  std::jthread stopper_;
};

}  // namespace

class Exporter::Jobs {
 public:
  explicit Jobs(ExportOptions options) : options_(std::move(options)) {
    for (const ScrapeTarget& target : options_.scrape_targets) scrapes_.emplace_back(target);
    jobs_.emplace_back("read the CloudWatch config", [this] {
      auto pause = follow_config();
      if (!pause) config_failures.add();
      return pause;
    });
    jobs_.emplace_back(
        "send logs to CloudWatch", [this] { return send_logs(false); },
        [this]() -> Status {
          // The agent's shutdown timeout ends this loop if the logs never run out.
          while (true) {
            TRY_ASSIGN(const Millis pause, send_logs(true));
            if (pause != 0ms) return {};
          }
        });
    // An environment may come and go between two rounds of logs.
    jobs_.emplace_back("learn which secrets to mask for CloudWatch", [this]() -> Result<Millis> {
      TRY(secrets_.refresh());
      return kTick;
    });
    jobs_.emplace_back("read metrics for CloudWatch", [this] { return sample(); });
    jobs_.emplace_back(
        "keep the CloudWatch alarms", [this] { return sync_alarms(); },
        [this] {
          if (settings()) alarms_.remove_all(settings()->aws);
          return Status();
        });
  }

  void begin_stop() {
    for (Job& job : jobs_) job.begin_stop();
  }

 private:
  SharedSettings settings() {
    const MutexLock lock(mutex_);
    return settings_;
  }

  Result<ConfigSet> read_source() {
    if (!options_.source.starts_with(kParameterPrefix)) return load_config_set(options_.source);
    const std::string cluster = options_.source.substr(kParameterPrefix.size());
    if (!is_plain_name(cluster))
      return invalid("RAYSCOPE_CLOUDWATCH needs a cluster's name after ssm:");
    if (!aws_) {
      TRY_ASSIGN(const std::string region, aws::default_region());
      aws_.emplace(region, 1);
    }
    return parameters_.read({cluster, aws_->region()},
                            [&] { return fetch_config_set(*aws_, cluster); });
  }

  // While the config is broken, the last good one stays in force.
  Result<Millis> follow_config() {
    if (facts_.empty()) facts_ = node_facts(options_.node_ip);
    TRY_ASSIGN(const ConfigSet set, read_source());
    std::string version =
        fmt::format("{}\n{}\n{}\n{}", set.cluster.name, set.cluster.region,
                    set.agent ? set.agent->bytes : "", set.alarms ? set.alarms->bytes : "");
    if (version == version_) return aws::jittered(poll_);

    if (!aws_ || aws_->region() != set.cluster.region) aws_.emplace(set.cluster.region, 1);
    Settings next{*aws_, set.cluster.name, std::string(*find_field(facts_, "{instance_id}"))};
    Placeholders placeholders = set.placeholders();
    if (set.alarms) {
      TRY_ASSIGN(next.alarms, parse_alarm_file(*set.alarms, placeholders));
    }
    placeholders.insert(placeholders.end(), facts_.begin(), facts_.end());
    if (set.agent) {
      TRY_ASSIGN(next.agent, parse_agent_file(*set.agent, placeholders));
      log_info("exporting to CloudWatch as {}, by {}", next.instance_id, set.agent->name);
    } else {
      log_warning(
          "{} has no agent config, so no logs or metrics go to CloudWatch. "
          "`rayscope cloudwatch apply` stores one.",
          options_.source);
    }
    for (const std::string& warning : next.agent.warnings) log_warning("{}", warning);
    version_ = std::move(version);
    config_loads.add();
    const MutexLock lock(mutex_);
    settings_ = std::make_shared<const Settings>(std::move(next));
    return aws::jittered(poll_);
  }

  Result<Millis> send_logs(bool last) {
    const SharedSettings current = settings();
    if (!current || (!last && current == log_settings_ && Clock::now() < logs_due_)) return kTick;
    if (!log_settings_ || log_settings_->cluster != current->cluster) {
      logs_.emplace(options_.temp_dir, current->cluster);
    }
    log_settings_ = current;
    // This runs after the file sizes are read, so it covers every worker that wrote those bytes.
    const auto secrets = [&] {
      if (!last) std::ignore = secrets_.refresh();  // its own job reports a failure
      return secrets_.list();
    };
    TRY_ASSIGN(const bool has_more, logs_->ship(current->aws, current->agent.logs, secrets, last));
    if (has_more) return 0ms;
    logs_due_ = after(current->agent.log_interval);
    return kTick;
  }

  bool is_due(const std::string& source, Millis interval) {
    Deadline& due = samples_due_[source];
    if (Clock::now() < due) return false;
    due = due + interval > Clock::now() ? due + interval : after(interval);
    return true;
  }

  // Sampling continues while sending backs off, so an outage leaves no gap in the metrics.
  Result<Millis> sample() {
    const SharedSettings current = settings();
    if (!current) return kTick;
    const HostMetricsConfig& host = current->agent.host;
    const RayMetricsConfig& ray = current->agent.ray;
    if (std::exchange(metric_settings_, current) != current) {
      samples_due_.clear();
      selection_.emplace(ray, current->instance_id, options_.session_name);
    }
    for (const HostSection& section : host.sections) {
      if (!is_due(section.name, section.interval)) continue;
      host_queue_.add(host.space, host_points(section, host.aggregations, host_.read(section)),
                      section.interval);
    }
    if (options_.registry != nullptr && !ray.declarations.empty() && is_due("ray", ray.interval)) {
      // The head's few series are read first, so that the series limit cannot exclude them.
      for (HeadScrape& scrape : scrapes_) scrape.read_into(*selection_);
      TRY(options_.registry->scrape([&](std::string_view text) {
        selection_->read(text);
        return Status();
      }));
      ray_queue_.add(ray.space, masked(selection_->finish_round()), ray.interval);
    }
    return send_points(current->aws);
  }

  // Labels hold names that users chose, which may be URLs.
  std::vector<Point> masked(std::vector<Point> points) const {
    const KnownSecrets::List secrets = secrets_.list();
    for (Point& point : points) {
      for (auto& [name, value] : point.dimensions) mask_log_text(value, *secrets);
    }
    return points;
  }

  Millis send_points(const Aws& aws) {
    if (Clock::now() < next_send_) return kTick;
    const Status host_sent = host_queue_.send_some(aws);
    const Status ray_sent = ray_queue_.send_some(aws);
    if (!send_outage_.note(host_sent ? ray_sent : host_sent)) {
      next_send_ = after(send_backoff_.next());
      return kTick;
    }
    send_backoff_.reset();
    return host_queue_.empty() && ray_queue_.empty() ? kTick : 0ms;
  }

  Result<Millis> sync_alarms() {
    const SharedSettings current = settings();
    if (!current) return kTick;
    TRY(options_.announce(current->instance_id));
    if (!options_.is_head) return poll_;
    TRY_ASSIGN(const auto instances, options_.live_instances());
    const Deadline next = alarms_.sync(current->aws, current->cluster, current->alarms, instances);
    return std::max(kAlarmWritePause, time_left(sooner(next, poll_ / 2)));
  }

  const ExportOptions options_;
  const Millis poll_ = poll_interval();
  Mutex mutex_;
  SharedSettings settings_ ABSL_GUARDED_BY(mutex_);
  NodeSecrets secrets_{options_.token, options_.runtime_envs};

  // Each group below is used by only one job's thread, and so needs no lock.
  Placeholders facts_;
  std::optional<Aws> aws_;
  SharedParameters parameters_{options_.store, options_.is_head, kPollsBeforeTakeover * poll_};
  std::string version_;

  SharedSettings log_settings_;
  std::optional<LogExport> logs_;
  Deadline logs_due_;

  SharedSettings metric_settings_;
  std::map<std::string, Deadline> samples_due_;
  HostReader host_;
  std::optional<RaySelection> selection_;
  std::list<HeadScrape> scrapes_;
  MetricQueue host_queue_;
  MetricQueue ray_queue_;
  aws::Backoff send_backoff_;
  Deadline next_send_;
  OutageLog send_outage_{"send metrics to CloudWatch"};

  AlarmSync alarms_;

  std::list<Job> jobs_;
};

Exporter::Exporter(ExportOptions options) : jobs_(std::make_unique<Jobs>(std::move(options))) {}

Exporter::~Exporter() = default;

void Exporter::begin_stop() {
  jobs_->begin_stop();
}

}  // namespace rayscope::cloudwatch
