#include "agent/metrics/node_reporter.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cmath>

#include "base/child_process.h"
#include "base/system.h"
#include "base/text.h"
#include "ray/agent/agent_sources.h"

namespace rayscope {
namespace {

constexpr Millis kCallTime = 5s;
// The agent starts before its raylet listens, so rounds are short until the raylet answers.
constexpr Millis kQuickRound = 500ms;
constexpr int kQuickRounds = 10;

bool in_pod() {
  return env("KUBERNETES_SERVICE_HOST").has_value();
}

std::string hostname() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

void set_gpu_vitals(const std::vector<GpuStats>& gpus, Vitals& vitals) {
  double percents = 0;
  int measured = 0;
  vitals.gpu_memory_used = vitals.gpu_memory_total = 0;
  for (const GpuStats& gpu : gpus) {
    percents += gpu.percent.value_or(0);
    measured += gpu.percent ? 1 : 0;
    if (!gpu.used_mib || !gpu.total_mib) continue;
    vitals.gpu_memory_used += std::llround(*gpu.used_mib * (1U << 20U));
    vitals.gpu_memory_total += std::llround(*gpu.total_mib * (1U << 20U));
  }
  vitals.gpu_percent = measured > 0 ? std::optional(percents / measured) : std::nullopt;
}

}  // namespace

GcsPublisher publisher_for(const AgentOptions& options, const GcsClient& gcs) {
  return {gcs, options.dialect()};
}

NodeReporter::NodeReporter(const AgentOptions& options, const GcsClient& gcs, int raylet_pid,
                           Registry* registry)
    : options_(options),
      gcs_(gcs),
      raylet_pid_(raylet_pid),
      registry_(registry),
      round_(positive_setting("REPORTER_UPDATE_INTERVAL_MS", 5000)),
      identity_{options.node_ip, hostname(), options.session_name, options.ray_version,
                options.is_head},
      raylet_({options.node_ip, options.raylet_port}, gcs.credentials()),
      publisher_(publisher_for(options, gcs)),
      cpu_(roots_, in_pod()),
      disks_(roots_),
      network_(roots_),
      processes_(roots_),
      accelerators_({.nvidia_smi = find_program("nvidia-smi").value_or(""),
                     .python = options.python,
                     .reads_gpus = options.collect_gpu_metrics,
                     .interval = round_}),
      quick_rounds_left_(kQuickRounds),
      thread_([this] { return report(); }) {}

Clock::duration NodeReporter::report() {
  NodeStats stats = read_host(Clock::now());
  {
    const MemoryUse memory = stats.memory.node();
    const MutexLock lock(vitals_mutex_);
    vitals_.cpu_percent = stats.cpu.percent;
    vitals_.memory_used = static_cast<std::int64_t>(memory.used);
    vitals_.memory_total = static_cast<std::int64_t>(memory.total);
    set_gpu_vitals(stats.accelerators.gpus, vitals_);
    latest_.accelerators = stats.accelerators;
  }
  read_processes(stats);
  {
    const double share = std::clamp(ray_setting("memory_usage_threshold").value_or(0.95), 0.0, 1.0);
    const MutexLock lock(vitals_mutex_);
    vitals_.memory_limit = std::llround(stats.memory.node().total * share);
  }
  if (registry_ != nullptr) {
    read_cluster(stats);
    registry_->replace_own(Clock::now(),
                           [&](MetricSink& sink) { report_node_metrics(identity_, stats, sink); });
    const Millis interval = report_interval();
    registry_->expire(Clock::now(), interval);
  }
  publish_outage_.note(publisher_.publish_node_stats(
      options_.node_id, node_stats_json(identity_, stats), after(kCallTime)));
  release_free_memory();
  return quick_rounds_left_ > 0 ? std::min(kQuickRound, round_) : round_;
}

NodeStats NodeReporter::read_host(Clock::time_point now) {
  if (boot_time_ == 0) {
    // In a pod, the boot time is the start time of the pod's first process.
    const auto first = in_pod() ? processes_.collect(now, {1}) : std::map<int, ProcessStats>();
    boot_time_ = first.empty() ? read_boot_time(roots_) : first.at(1).start_time;
  }
  NodeStats stats;
  stats.time = static_cast<double>(unix_ms()) / 1000;
  stats.boot_time = boot_time_;
  stats.cpu = cpu_.collect(now);
  stats.memory = collect_memory(roots_);
  for (const std::string& path : {std::string("/"), options_.temp_dir}) {
    if (const auto space = collect_disk_space(path)) stats.disks[path] = *space;
  }
  stats.disk_traffic = disks_.collect(now);
  stats.network = network_.collect(now);
  stats.accelerators = accelerators_.collect(now);
  return stats;
}

void NodeReporter::read_processes(NodeStats& stats) {
  auto listed = fetch_raylet_pids(raylet_, after(kCallTime));
  quick_rounds_left_ = listed ? 0 : std::max(quick_rounds_left_ - 1, 0);
  if (quick_rounds_left_ == 0) raylet_outage_.note(listed);
  if (listed) {
    const MutexLock lock(vitals_mutex_);
    latest_.raylet_pids = {listed->begin(), listed->end()};
  }
  std::vector<int> workers = listed ? *std::move(listed) : std::vector<int>();
  workers.push_back(::getpid());  // Ray counts its agent among the workers too
  if (options_.is_head && gcs_pid_ == 0) {
    if (const auto pid = fetch_gcs_pid(gcs_, after(kCallTime))) gcs_pid_ = *pid;
  }

  std::vector<int> pids = workers;
  pids.insert(pids.end(), {gcs_pid_, raylet_pid_});
  const auto running = processes_.collect(Clock::now(), pids);
  const auto find = [&](int pid) {
    const auto found = running.find(pid);
    return found == running.end() ? std::nullopt : std::optional(found->second);
  };
  stats.gcs = find(gcs_pid_);
  if (!stats.gcs) gcs_pid_ = 0;
  stats.raylet = find(raylet_pid_);
  stats.agent = find(::getpid());
  for (const int pid : workers) {
    if (auto worker = find(pid)) stats.workers.push_back(*std::move(worker));
  }
}

void NodeReporter::read_cluster(NodeStats& stats) {
  if (!options_.is_head) return;
  auto nodes = fetch_node_counts(gcs_, after(kCallTime));
  if (node_counts_outage_.note(nodes)) stats.cluster = *std::move(nodes);
}

std::optional<double> NodeReporter::ray_setting(const std::string& name) {
  if (!system_config_) {
    if (auto config = fetch_system_config(gcs_, after(kCallTime)))
      system_config_ = *std::move(config);
  }
  const auto configured = system_config_ ? number_of(member(*system_config_, name)) : std::nullopt;
  return configured ? configured : parse_double(env(("RAY_" + name).c_str()).value_or(""));
}

Millis NodeReporter::report_interval() {
  constexpr double kShortestMs = 1000;  // Ray's processes report no faster
  const double configured_ms = ray_setting("metrics_report_interval_ms").value_or(10'000);
  return Millis(std::llround(std::clamp(configured_ms, kShortestMs, 1e12)));
}

NodeReporter::Latest NodeReporter::latest() const {
  const MutexLock lock(vitals_mutex_);
  return latest_;
}

Vitals NodeReporter::vitals() const {
  const auto space = collect_disk_space(options_.temp_dir);  // may block, so it precedes the lock
  const MutexLock lock(vitals_mutex_);
  Vitals vitals = vitals_;
  if (space) {
    vitals.disk_used = static_cast<std::int64_t>(space->used);
    vitals.disk_free = static_cast<std::int64_t>(space->free);
  }
  return vitals;
}

}  // namespace rayscope
