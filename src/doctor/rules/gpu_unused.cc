#include "base/units.h"
#include "doctor/evidence/activity.h"
#include "doctor/evidence/placement.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kUnusedMs = 30'000;
// A worker that is busy on the CPU may be getting ready to use its GPU.
constexpr std::int64_t kUnusedWhileBusyMs = 10 * 60'000;

bool holds_a_gpu(const WorkerView& worker) {
  return worker.process != nullptr && worker.request("GPU") > 0;
}

std::int64_t gpu_unused_for_ms(const WorkerView& worker) {
  const std::int64_t held_since_ms =
      worker.actor != nullptr ? worker.actor->start_ms : worker.running[0]->start_ms;
  std::int64_t since_ms = held_since_ms;
  for (const ProcessFact* process : worker.with_children()) {
    if (process->gpu_quiet_since_ms == 0) return 0;
    since_ms = std::max(since_ms, process->gpu_quiet_since_ms);
  }
  return worker.process->sampled_ms - since_ms;
}

}  // namespace

Findings gpu_unused(const Snapshot& snapshot) {
  std::vector<Waiter> starved = waiters(snapshot);
  std::erase_if(starved, [&](const Waiter& waiter) {
    return waiter.since_ms > snapshot.tasks_as_of_ms - kStuckAfterMs ||
           std::ranges::none_of(
               waiter.bundles,
               [](const Request& bundle) { return bundle.resources.contains("GPU"); }) ||
           !why_unplaceable(waiter.bundles, waiter.strategy(), node_capacities(snapshot)).empty();
  });
  Findings findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    const std::int64_t unused_ms = holds_a_gpu(worker) ? gpu_unused_for_ms(worker) : 0;
    if (unused_ms < kUnusedMs) continue;
    const bool may_be_preparing =
        unused_ms < kUnusedWhileBusyMs && (!worker.is_quiet() || is_loading(worker));
    const std::int64_t bytes = worker.total(&ProcessFact::gpu_memory);
    Finding finding{
        .severity = !starved.empty() && !may_be_preparing ? Severity::Warning : Severity::Info,
        .summary = fmt::format("{} holds {:g} GPU, and has not used it for {}{}.", mention(worker),
                               worker.request("GPU"), time_between(0, unused_ms),
                               starved.empty() ? ""
                                               : fmt::format(", while {} waits for one",
                                                             mention(std::vector{starved[0]}))),
        .evidence = {fmt::format("{} {}", describe_figures(worker),
                                 bytes > 0 ? fmt::format("It has {} of GPU memory.",
                                                         format_size(static_cast<double>(bytes)))
                                           : "No GPU memory is listed for it.")},
        .remedy =
            "Check that its model and data are moved to the GPU. If it needs none, drop num_gpus, "
            "or end it.",
        .weight = unused_ms,
        .identity = worker.job_id() + worker.label()};
    if (const ThreadStack* thread = worker.thread()) {
      finding.evidence.push_back(describe_work(worker, thread));
      add_stack(finding, mention(worker), *thread);
    }
    add_worker(finding, worker);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

std::string doubt_about_gpus(const Snapshot& snapshot) {
  const auto unmeasured = std::ranges::count_if(workers_in(snapshot), [](const auto& entry) {
    return holds_a_gpu(entry.second) && !entry.second.process->gpu_percent;
  });
  return unmeasured == 0
             ? ""
             : fmt::format("no GPU figures for {} of the workers that hold GPUs", unmeasured);
}

}  // namespace rayscope
