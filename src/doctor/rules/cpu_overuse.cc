#include "doctor/evidence/growth_text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// One thread never gets this much, so a plain computation with a small request is left alone.
constexpr double kLeastCores = 1.4;
constexpr double kTimesItsRequest = 1.6;
constexpr double kFarTimesItsRequest = 3;
constexpr std::int64_t kSaturatedPercent = 85;

}  // namespace

Findings cpu_overuse(const Snapshot& snapshot) {
  const WorkerViews& workers = workers_in(snapshot);
  std::map<std::string, std::int64_t> busy_workers;
  for (const auto& [key, worker] : workers) {
    if (worker.process != nullptr && worker.process->kind == "WORKER" &&
        worker.total(&ProcessFact::sustained_cpu_percent) >= 5)
      ++busy_workers[key.first];
  }
  Findings findings;
  for (const auto& [key, worker] : workers) {
    const double cores =
        static_cast<double>(worker.total(&ProcessFact::sustained_cpu_percent)) / 100;
    const double request = worker.request("CPU");
    // A submitted job's driver, and Ray's daemons, have no request to keep to.
    if ((worker.actor == nullptr && worker.long_call(snapshot) == nullptr) ||
        cores < std::max(kLeastCores, kTimesItsRequest * request))
      continue;
    const NodeFact* node = find_fact(snapshot.nodes, key.first);
    const bool is_saturated = node != nullptr && node->cpu_percent >= kSaturatedPercent;
    const std::int64_t crowded = std::max<std::int64_t>(0, busy_workers[key.first] - 1);
    Finding finding{
        .severity =
            is_saturated && (crowded > 0 || (request > 0 && cores >= kFarTimesItsRequest * request))
                ? Severity::Warning
                : Severity::Info,
        .summary = fmt::format("{} uses {:.1f} CPUs, and asked for {:g}.", mention(worker), cores,
                               request),
        .evidence = {fmt::format("It has kept that up for 30s, with {} and {}.",
                                 count_of(worker.total(&ProcessFact::threads), "thread"),
                                 count_of(std::ssize(worker.children), "subprocess"))},
        .remedy =
            "Raise its num_cpus, so that Ray places less beside it, or limit its threads: "
            "OMP_NUM_THREADS, n_jobs, torch.set_num_threads.",
        .weight = std::llround(100 * (cores - request)),
        .identity = worker.job_id() + worker.label()};
    if (node != nullptr && node->memory_total > 0)
      finding.evidence.push_back(fmt::format("Its node is {}% busy, with {}.", node->cpu_percent,
                                             count_of(crowded, "other busy worker")));
    add_what_it_runs(finding, worker);
    add_worker(finding, worker);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
