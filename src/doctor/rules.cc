#include "doctor/rules.h"

#include "base/text.h"
#include "doctor/evidence/accounting.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxFindingsPerCode = 25;
constexpr std::string_view kAnyOtherFailure = "repeated-exception";
constexpr std::string_view kAnyOtherWait = "standing-still";

// Names outlast ids: the oldest waiting task, or the actor that failed last, keeps changing.
std::string identity_of(const Finding& finding) {
  if (finding.subjects.empty()) return "";
  const Subject& first = finding.subjects.front();
  const bool goes_by_name = (first.kind == "task" || first.kind == "actor") && !first.name.empty();
  return goes_by_name ? (finding.jobs.empty() ? "" : *finding.jobs.begin()) + first.name : first.id;
}

void give_identities(Findings& findings) {
  std::map<std::string, int> uses;
  for (Finding& finding : findings) {
    const std::string identity = finding.identity.empty() ? identity_of(finding) : finding.identity;
    finding.identity = fmt::format(
        "{:016x}", stable_hash(fmt::format("{}/{}/{}", finding.code, uses[identity]++, identity)));
  }
}

bool is_of_other_jobs(const Finding& finding, const std::string& job) {
  return !job.empty() && !finding.jobs.empty() && !finding.jobs.contains(job);
}

void drop_what_is_said_better(const Rule& rule, std::map<std::string_view, Findings>& by_code) {
  std::set<const TaskFact*> explained;
  std::vector<Subject> subjects;
  for (const std::string_view code : rule.yields_to) {
    for (const Finding& better : by_code[code]) {
      explained.insert(better.explained_tasks.begin(), better.explained_tasks.end());
      if (better.severity != Severity::Info)
        std::ranges::copy(better.subjects, std::back_inserter(subjects));
    }
  }
  std::erase_if(by_code[rule.code], [&](const Finding& finding) {
    if (finding.explained_tasks.empty())
      return !finding.subjects.empty() &&
             std::ranges::count(subjects, finding.subjects.front()) > 0;
    return std::ranges::all_of(finding.explained_tasks,
                               [&](const TaskFact* task) { return explained.contains(task); });
  });
}

auto rank(const Finding& finding) {
  return std::pair(finding.severity, finding.weight);
}

void keep_the_worst(Findings& findings) {
  std::ranges::stable_sort(findings, std::greater(), rank);
  if (findings.size() <= kMaxFindingsPerCode) return;
  findings[kMaxFindingsPerCode - 1].evidence.push_back(fmt::format(
      "{} more findings with this code are not shown.", findings.size() - kMaxFindingsPerCode));
  findings.resize(kMaxFindingsPerCode);
}

}  // namespace

const std::vector<Rule>& all_rules() {
  using enum Resource;
  static const std::vector<Rule> kRules = {
      {"head-failed", head_failed, {Nodes}},
      {"cluster-killed", cluster_killed, {}},
      {"node-dead", node_dead, {Nodes}},
      {"node-unresponsive", node_unresponsive, {Nodes, NodeHealth}},
      {"disk-pressure", disk_pressure, {NodeVitals}},
      {"out-of-memory", out_of_memory, {Tasks, Actors, Workers}},
      {"deadlock", deadlock, {Tasks, Actors}, doubt_about_deadlock},
      {"lock-cycle", lock_cycle, {Tasks, Processes, Stacks}},
      {"gil-held", gil_held, {Tasks, Actors, Processes, Stacks}},
      {"event-loop-blocked", event_loop_blocked, {Tasks, Actors, Processes, Stacks}},
      {"peers-waiting", peers_waiting, {Tasks, Actors, Processes, Stacks}},
      {"memory-growth", memory_growth, {Processes, NodeVitals}},
      {"descriptors-running-out", descriptors_running_out, {Processes}},
      {"threads-running-out", threads_running_out, {Processes}},
      {"dataset-starved",
       dataset_starved,
       {Tasks, Actors, PlacementGroups, NodeUsage, Datasets, Trials}},
      {"dataset-stalled", dataset_stalled, {Datasets, Tasks, Processes, Stacks}},
      {"dataset-failed", dataset_failed, {Datasets}},
      {"deploy-failed", deploy_failed, {Deployments}},
      {"constructor-hangs", constructor_hangs, {Deployments, Processes, Stacks}},
      {"replica-wedged", replica_wedged, {Deployments, Processes, Stacks}, nullptr, {"lock-cycle"}},
      {"health-check-failing", health_check_failing, {Deployments}},
      {"request-errors", request_errors, {Deployments}},
      {"request-queue",
       request_queue,
       {Deployments},
       doubt_about_queues,
       {"deploy-failed", "constructor-hangs", "replica-wedged"}},
      {"http-errors",
       http_errors,
       {Deployments},
       nullptr,
       {"deploy-failed", "constructor-hangs", "replica-wedged", "request-queue"}},
      {"train-failed", train_failed, {TrainRuns}},
      {"train-restart-loop", train_restart_loop, {TrainRuns}},
      {"train-stalled",
       train_stalled,
       {TrainRuns, Processes, Stacks},
       nullptr,
       {"peers-waiting", "lock-cycle", "dataset-starved"}},
      {"trials-failed", trials_failed, {Trials}},
      {"infeasible-request",
       infeasible_request,
       {Tasks, Actors, PlacementGroups, Nodes, Autoscaler}},
      {"resources-held", resources_held, {Tasks, Actors, PlacementGroups, NodeUsage}},
      {"runtime-env-failed", runtime_env_failed, {Tasks, Actors, Jobs}},
      {"actor-init-failed", actor_init_failed, {Actors}, nullptr, {"dataset-failed"}},
      {"actor-crash-loop", actor_crash_loop, {Actors, Workers}},
      {"worker-crashed", worker_crashed, {Tasks, Actors, Workers}},
      {"job-failed", job_failed, {Jobs, Workers}},
      {"owner-died", owner_died, {Tasks, Actors, Workers}},
      {"object-lost", object_lost, {Tasks}},
      {kAnyOtherFailure,
       repeated_exception,
       {Tasks},
       nullptr,
       {"dataset-failed", "train-failed", "train-restart-loop", "trials-failed"}},
      {"object-store-pressure", object_store_pressure, {NodeUsage, Objects}},
      {"call-backlog", call_backlog, {Tasks, Actors}},
      {"idle-heap", idle_heap, {Processes}},
      {"cpu-overuse", cpu_overuse, {Processes}},
      {"gpu-unused", gpu_unused, {Processes}, doubt_about_gpus},
      {"straggler", straggler, {Tasks}, nullptr, {"dataset-stalled", "dataset-starved"}},
      {"slow-rank", slow_rank, {TrainRuns}, nullptr, {"peers-waiting", "train-stalled"}},
      {"dataset-bottleneck",
       dataset_bottleneck,
       {Datasets},
       nullptr,
       {"dataset-starved", "dataset-stalled", "infeasible-request", "resources-held",
        "worker-crashed", "out-of-memory"}},
      {kAnyOtherWait, standing_still, {Tasks, Processes, Stacks}},
      {"metrics-missing", metrics_missing, {NodeVitals}},
  };
  return kRules;
}

Diagnosis diagnose(const Snapshot& snapshot, const std::set<std::string>& ignored,
                   const std::string& job) {
  std::map<std::string_view, Findings> by_code;
  std::set<const TaskFact*> in_findings;
  snapshot.workers.reset();  // the snapshot may have changed since an earlier diagnosis
  for (const Rule& rule : all_rules()) {
    by_code[rule.code] = rule.check(snapshot);
    drop_what_is_said_better(rule, by_code);
    std::erase_if(by_code[rule.code], [&](const Finding& finding) {
      return rule.code == kAnyOtherWait && finding.severity == Severity::Info &&
             in_findings.contains(finding.explained_tasks.front());
    });
    for (const Finding& finding : by_code[rule.code])
      in_findings.insert(finding.explained_tasks.begin(), finding.explained_tasks.end());
  }
  UnreportedFailures unreported = classify_unreported_failures(snapshot, in_findings, job);
  std::ranges::move(failures_by_kind(snapshot, unreported.unexplained),
                    std::back_inserter(by_code[kAnyOtherFailure]));

  Diagnosis diagnosis{.harmless = std::move(unreported.harmless)};
  for (const Rule& rule : all_rules()) {
    if (ignored.contains(std::string(rule.code))) continue;
    for (const Resource need : rule.needs) {
      const auto gap = snapshot.gaps.find(need);
      if (gap == snapshot.gaps.end()) continue;
      diagnosis.unchecked.emplace_back(rule.code, gap->second);
      if (!snapshot.lasting_gaps.contains(need)) diagnosis.blind.emplace(rule.code);
    }
    if (const std::string doubt = rule.doubt != nullptr ? rule.doubt(snapshot) : ""; !doubt.empty())
      diagnosis.unchecked.emplace_back(rule.code, doubt);
    Findings& found = by_code[rule.code];
    std::erase_if(found, [&](const Finding& finding) { return is_of_other_jobs(finding, job); });
    for (Finding& finding : found) finding.code = rule.code;
    give_identities(found);
    keep_the_worst(found);
    for (Finding& finding : found) {
      if (finding.others_alike > 0)
        finding.evidence.push_back(
            fmt::format("The same goes for {} more like it.", finding.others_alike));
      std::vector<const TaskFact*>& tasks = finding.explained_tasks;
      std::ranges::sort(tasks);
      tasks.erase(std::ranges::unique(tasks).begin(), tasks.end());
      for (const TaskFact* task : tasks) finding.tasks.add(*task);
      tasks = {};  // a diagnosis may outlive its snapshot
      finding.summary = capitalized(without_colours(finding.summary));
      for (std::string& line : finding.evidence) line = without_colours(line);
      diagnosis.findings.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);
  return diagnosis;
}

void narrow(Diagnosis& diagnosis, const std::set<std::string>& ignored, const std::string& job) {
  std::erase_if(diagnosis.findings, [&](const Finding& finding) {
    return ignored.contains(finding.code) || is_of_other_jobs(finding, job);
  });
  std::erase_if(diagnosis.unchecked, [&](const auto& gap) { return ignored.contains(gap.first); });
}

Status check_codes(const std::set<std::string>& codes) {
  std::vector<std::string_view> known;
  for (const Rule& rule : all_rules()) known.push_back(rule.code);
  for (const std::string& code : codes) {
    if (std::ranges::count(known, code) == 0)
      return invalid("{} is not the code of a finding. {}", quote(code), suggest(code, known));
  }
  return {};
}

}  // namespace rayscope
