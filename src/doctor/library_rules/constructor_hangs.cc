// Loading a model takes minutes, so a slow constructor is a fault only if it is seen to be stuck.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kSlowStartMs = 30'000;
// One that polls or awaits cannot be told from one that waits for a download, except by its age.
constexpr std::int64_t kIdleStartMs = 45'000;

}  // namespace

Findings constructor_hangs(const Snapshot& snapshot) {
  Findings findings;
  const WorkerViews& workers = workers_in(snapshot);
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    for (const LibraryFact* replica : parts_in(*deployment, "STARTING")) {
      const std::int64_t age_ms = snapshot.now_ms - replica->integer("start_time_ms");
      if (!replica->has("start_time_ms") || age_ms < kSlowStartMs) continue;
      const WorkerView* worker = worker_of(workers, *replica);
      const ThreadStack* thread = worker != nullptr ? worker->thread() : nullptr;
      const bool hangs = hung_thread(worker) != nullptr;
      const bool is_idle = stands_still(worker) &&
                           worker->process->quiet_for_ms() >= kIdleStartMs &&
                           (thread == nullptr || blocking_ray_call(*thread).empty());
      Finding finding{
          .severity = hangs ? Severity::Error : (is_idle ? Severity::Warning : Severity::Info),
          .summary = fmt::format(
              "The constructor of {} {}{}.", mention(*deployment),
              hangs || is_idle ? "hangs" : "is still running",
              thread != nullptr ? " " + describe_thread(*thread, worker->stack->taken_ms) : ""),
          .evidence = {fmt::format("Replica {} has been starting for {}.", replica->id(),
                                   time_between(0, age_ms)),
                       describe_status(snapshot, *deployment)},
          .remedy = hangs || is_idle ? "Free what it waits for, or give that a timeout. Serve "
                                       "waits for a constructor for ever."
                                     : "Nothing, if it is expected to take this long.",
          .weight = age_ms,
          .identity = deployment->id()};
      if (is_idle && thread == nullptr)
        finding.evidence.emplace_back(
            "It does no work, and no thread is in it, so it awaits something.");
      add_thing(finding, *deployment);
      add_thing(finding, *replica);
      add_work(finding, worker);
      add_or_merge(findings, std::move(finding));
    }
  }
  return findings;
}

}  // namespace rayscope
