#include "doctor/rules.h"

#include "base/text.h"
#include "doctor/evidence/accounting.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxFindingsPerCode = 25;
constexpr std::string_view kAnyOtherFailure = "repeated-exception";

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
      {"infeasible-request",
       infeasible_request,
       {Tasks, Actors, PlacementGroups, Nodes, Autoscaler}},
      {"resources-held", resources_held, {Tasks, Actors, PlacementGroups, NodeUsage}},
      {"runtime-env-failed", runtime_env_failed, {Tasks, Actors, Jobs}},
      {"actor-init-failed", actor_init_failed, {Actors}},
      {"actor-crash-loop", actor_crash_loop, {Actors, Workers}},
      {"worker-crashed", worker_crashed, {Tasks, Actors, Workers}},
      {"job-failed", job_failed, {Jobs, Workers}},
      {"owner-died", owner_died, {Tasks, Actors, Workers}},
      {"object-lost", object_lost, {Tasks}},
      {kAnyOtherFailure, repeated_exception, {Tasks}},
      {"object-store-pressure", object_store_pressure, {NodeUsage, Objects}},
      {"straggler", straggler, {Tasks}},
      {"metrics-missing", metrics_missing, {NodeVitals}},
  };
  return kRules;
}

Diagnosis diagnose(const Snapshot& snapshot, const std::set<std::string>& ignored,
                   const std::string& job) {
  std::map<std::string_view, Findings> by_code;
  std::set<const TaskFact*> in_findings;
  for (const Rule& rule : all_rules()) {
    by_code[rule.code] = rule.check(snapshot);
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
      if (const auto gap = snapshot.gaps.find(need); gap != snapshot.gaps.end())
        diagnosis.unchecked.emplace_back(rule.code, gap->second);
    }
    if (const std::string doubt = rule.doubt != nullptr ? rule.doubt(snapshot) : ""; !doubt.empty())
      diagnosis.unchecked.emplace_back(rule.code, doubt);
    Findings& found = by_code[rule.code];
    std::erase_if(found, [&](const Finding& finding) {
      return !job.empty() && !finding.jobs.empty() && !finding.jobs.contains(job);
    });
    keep_the_worst(found);
    for (Finding& finding : found) {
      finding.code = rule.code;
      finding.explained_tasks = {};  // a diagnosis may outlive its snapshot
      finding.summary[0] = to_upper(finding.summary.substr(0, 1))[0];
      diagnosis.findings.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(diagnosis.findings, std::greater(), &Finding::severity);
  return diagnosis;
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
