#include "server/background_jobs.h"

#include "base/counters.h"
#include "base/system.h"
#include "doctor/gather/gather_waits.h"
#include "state/sources/error_if_thrown.h"
#include "state/tasks/orphaned_tasks.h"
#include "state/usage.h"
#include "store/file/retention.h"
#include "store/file/store_file.h"
#include "store/series/metric_thinning.h"
#include "store/series/samples.h"
#include "store/tasks/task_steps.h"

namespace rayscope {
namespace {

constexpr Millis kReadTime = 30s;
constexpr int kRestPerWork = 20;
constexpr int kRestPerCheck = 30;
constexpr Millis kSamplePause = 5s;
constexpr Millis kLibraryPause = 2s;
constexpr Millis kSamplePausePerNode = 50ms;
constexpr std::int64_t kProcessSampleGapMs = 9500;  // every other round
// Pushes may arrive this much later than the GCS gets the same events, so a task may look lost
// while it is still on its way.
constexpr Millis kPushLag = 2s;
constexpr int kRoundsPerEventRead = 5;
constexpr Millis kLongestExtraRest = 20s;

Counter check_time("check_cpu_microseconds", "CPU time that the checks of the doctor have taken.");

}  // namespace

BackgroundJobs::BackgroundJobs(LiveCluster& cluster, BackgroundJobOptions options)
    : cluster_(cluster),
      options_(std::move(options)),
      receiver_(cluster, options_.history.records_logs),
      log_puller_(cluster, receiver_.logs()),
      watch_(cluster, options_.notify_url) {
  cluster_.sources().follow_tables();
  if (options_.tasks_are_pushed)
    repeat("choose where tasks come from", 500ms, [this] { return choose_task_source(); });
  repeat("infer the outcomes of orphaned tasks", 1s,
         [this] { return cluster_.sources().settle_tasks(); });
  repeat("see whether tasks wait for each other", 5s,
         [this] { return record_wait_evidence(cluster_.service(), options_.agents_push); });
  repeat("keep the store within its bounds", 5s, [this] { return keep_within_bounds(); });
  jobs_.emplace_back([this] { return check_cluster(); });
  jobs_.emplace_back([this] { return follow_libraries(); });
  repeat("thin the recorded metrics and the counts of tasks over time", 20s, [this] {
    return cluster_.store().change([](Connection& connection, TaskWriter&) {
      thin_metric_samples(connection, unix_ms());
      thin_task_steps(connection, unix_ms());
    });
  });
  repeat("sample the nodes", 1s, [this] { return sample_nodes_unless_checked(); }, 1ms);
  repeat(
      "hear Ray's own agents", 1s, [this] { return cluster_.sources().hear_rays_agents(); }, 1ms);
  if (!cluster_.store().keeps_history()) return;
  // A crashed cluster's recording ends at this time. The job is slow only when it has to wait for
  // the store, so unlike the others it does not rest for longer then.
  jobs_.emplace_back([this, outage = OutageLog("note when the cluster was last seen")]() mutable {
    outage.note(error_if_thrown([this] { return save_last_seen(); }));
    return 1s;
  });
  repeat("sample the objects", 30s, [this] { return sample_objects(); }, 300ms);
  repeat("record the logs and events that no agent pushes", 3s,
         [this] { return read_what_is_not_pushed(); });
  if (!options_.history.records_logs) return;
  repeat("mask the recorded logs", 1s,
         [this] { return receiver_.logs().mask_secrets_learnt_late(Deadline::max()); });
  if (options_.log_folder.empty()) return;
  head_logs_.emplace(cluster, receiver_, options_.log_folder);
  repeat("record the head's logs", 3s, [this] { return head_logs_->record(after(1s)); });
}

void BackgroundJobs::repeat(std::string_view what, Millis pause, std::function<Status()> job,
                            Millis pause_per_node) {
  jobs_.emplace_back([=, this, outage = OutageLog(what), job = std::move(job)]() mutable {
    const auto began = Clock::now();
    outage.note(error_if_thrown(job));
    if (pause_per_node == 0ms) {
      return std::clamp<Clock::duration>((Clock::now() - began) * kRestPerWork, pause,
                                         pause + kLongestExtraRest);
    }
    // Such a job's duration says little about its cost, because one frozen node makes it slow.
    return std::max<Clock::duration>(pause, pause_per_node * live_nodes());
  });
}

std::int64_t BackgroundJobs::live_nodes() {
  return std::ranges::count(cluster_.sources().nodes(), true, &NodeInfo::alive);
}

void BackgroundJobs::close() {
  if (!cluster_.store().keeps_history()) return;
  if (options_.tasks_are_pushed)
    std::ignore = end_orphaned_tasks(cluster_.store(), {.only_jobs = true});
  std::ignore = save_last_seen();
  if (head_logs_) std::ignore = head_logs_->record(after(2s), true);
  std::ignore = receiver_.logs().mask_secrets_learnt_late(after(1s));
  cluster_.store().end_log();
}

Status BackgroundJobs::save_last_seen() {
  const auto seen = cluster_.sources().last_seen_ms();
  return seen ? cluster_.store().set_facts({{"last_seen_ms", *seen}}) : Status();
}

Status BackgroundJobs::choose_task_source() {
  LiveSources& sources = cluster_.sources();
  if (const auto read = sources.last_task_read();
      read && sources.evictions_are_in_doubt() && Clock::now() > *read + kPushLag) {
    receiver_.coverage().note_gap(*read + kPushLag);
  }
  sources.read_tasks_from_gcs(
      receiver_.coverage().needs_gcs(sources.nodes(), sources.last_task_read(), Clock::now()));
  return {};
}

// It rests by the CPU time that it took, because a frozen node makes it slow and not costly.
Clock::duration BackgroundJobs::check_cluster() {
  const Clock::duration cpu_before = thread_cpu_time();
  check_outage_.note(error_if_thrown([this]() -> Status {
    // Without the nodes, the check itself says what is wrong.
    std::ignore = cluster_.service().refresh(Resource::Nodes, after(kReadTime));
    std::ignore = cluster_.sources().refresh_vitals_in_background(after(kReadTime));
    TRY_ASSIGN(const Usage usage, watch_.check());
    return save_samples(usage);
  }));
  const Clock::duration cpu = thread_cpu_time() - cpu_before;
  check_time.add(cpu / 1us);
  return std::max<Clock::duration>(
      {kSamplePause, kSamplePausePerNode * live_nodes(), cpu * kRestPerCheck});
}

Clock::duration BackgroundJobs::follow_libraries() {
  const Clock::duration cpu_before = thread_cpu_time();
  bool are_in_use = false;
  library_outage_.note(error_if_thrown([&]() -> Status {
    TRY_ASSIGN(are_in_use, cluster_.sources().follow_libraries(after(kReadTime)));
    return {};
  }));
  return std::max<Clock::duration>(
      {are_in_use ? kLibraryPause : kSamplePause, kSamplePausePerNode * live_nodes(),
       std::min<Clock::duration>((thread_cpu_time() - cpu_before) * kRestPerWork, kSamplePause)});
}

// Each check reads the nodes, so this has work only if checks are far apart.
Status BackgroundJobs::sample_nodes_unless_checked() {
  const auto pause = std::max<Clock::duration>(kSamplePause, kSamplePausePerNode * live_nodes());
  if (Clock::now() < nodes_sampled_at_.load() + pause * 3 / 2) return {};
  nodes_sampled_at_ = Clock::now();
  StateService& state = cluster_.service();
  TRY(state.refresh({Resource::NodeHealth, Resource::Processes}, after(kReadTime)));
  TRY(cluster_.sources().refresh_vitals_in_background(after(kReadTime)));
  TRY_ASSIGN(const Answer<Usage> usage, state.usage(after(kReadTime)));
  return save_samples(usage.content);
}

Status BackgroundJobs::save_samples(const Usage& usage) {
  nodes_sampled_at_ = Clock::now();
  Store& store = cluster_.store();
  if (!store.keeps_history()) TRY(drop_old_samples(store));
  if (unix_ms() >= processes_sampled_ms_ + kProcessSampleGapMs)
    TRY(sample_processes(store, processes_sampled_ms_.exchange(unix_ms())));
  if (!store.keeps_history()) {
    TRY_ASSIGN(const bool wanted, samples_were_asked_for(store));
    if (!wanted) return {};
  }
  std::vector<ResourceSample> samples;
  for (const NodeUse& node : usage.nodes) {
    for (const auto& [name, use] : node.resources)
      samples.push_back({node.id, name, use.used, use.total});
  }
  return sample_nodes(store, samples);
}

Status BackgroundJobs::sample_objects() {
  TRY(cluster_.sources().refresh(Resource::Objects, after(kReadTime)));
  TRY(rayscope::sample_objects(cluster_.store()));
  TRY(cluster_.service().refresh({Resource::RuntimeEnvs, Resource::Autoscaler}, after(kReadTime)));
  return {};
}

Status BackgroundJobs::read_what_is_not_pushed() {
  std::vector<NodeInfo> nodes = cluster_.sources().nodes();
  std::erase_if(nodes, [&](const NodeInfo& node) {
    return !node.alive ||
           (options_.agents_push && receiver_.coverage().may_be_native(node.id, Clock::now()));
  });
  if (nodes.empty() || !cluster_.store().is_recording()) return {};
  if (options_.history.records_logs) log_puller_.pull(nodes);
  if (++pull_rounds_ % kRoundsPerEventRead == 1)
    cluster_.sources().refresh_events_of(nodes, after(kReadTime));
  return {};
}

Status BackgroundJobs::keep_within_bounds() {
  Store& store = cluster_.store();
  store.try_to_resume();
  if (!store.is_recording()) {
    TRY(store.trim(Resource::Tasks,
                   store.is_in_memory() ? kMaxTasksInMemory : kMaxTasksInScratchStore));
    return {};
  }
  const HistorySettings& history = options_.history;
  if (options_.sweeps_history_folder && Clock::now() > swept_at_ + 1min) {
    sweep_history_folder(history, store.path());
    swept_at_ = Clock::now();
  }
  // The cut-off advances in steps, so that most rounds have nothing to delete.
  const std::int64_t step_ms = std::max<std::int64_t>(1, history.max_age_ms / 20);
  return retire_older_than(store, (unix_ms() - history.max_age_ms) / step_ms * step_ms);
}

}  // namespace rayscope
