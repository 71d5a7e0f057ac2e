// A wedged replica has requests and ends none. A busy one may look the same to Serve, so its
// process must show no work, or else the silence must be far beyond its usual latency.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kRequestsForAUsualLatency = 3;

bool is_wedged(const Snapshot& snapshot, const LibraryFact& deployment, const LibraryFact& replica,
               const WorkerView* worker) {
  const auto silent_ms = static_cast<double>(silent_for_ms(snapshot, replica));
  const double usual_ms = deployment.number("p99_ms");
  if (replica.integer("awaited_calls") > 0 || silent_ms < 3 * usual_ms) return false;
  if (hung_thread(worker) != nullptr) return true;
  const bool is_overdue =
      deployment.integer("requests") >= kRequestsForAUsualLatency && silent_ms >= 20 * usual_ms;
  const bool holds_others_up = deployment.integer("queued") > 0;
  return stands_still(worker) ? is_overdue || (holds_others_up && silent_ms >= 1.8 * kNoProgressMs)
                              : is_overdue && holds_others_up;
}

}  // namespace

Findings replica_wedged(const Snapshot& snapshot) {
  Findings findings;
  const WorkerViews& workers = workers_in(snapshot);
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    for (const LibraryFact* replica : parts_in(*deployment, "RUNNING")) {
      const std::int64_t silent_ms = silent_for_ms(snapshot, *replica);
      if (silent_ms < kNoProgressMs) continue;
      const WorkerView* worker = worker_of(workers, *replica);
      if (!is_wedged(snapshot, *deployment, *replica, worker)) continue;
      const ThreadStack* thread = worker != nullptr ? worker->thread() : nullptr;
      Finding finding{
          .severity = hung_thread(worker) != nullptr ? Severity::Error : Severity::Warning,
          .summary = fmt::format("{} is wedged{}.", mention(*replica),
                                 thread != nullptr
                                     ? " " + describe_thread(*thread, worker->stack->taken_ms)
                                     : ": its requests do not end"),
          .evidence = {fmt::format("It has {} in progress, and has ended none for at least {}.",
                                   count_of(replica->integer("ongoing"), "request"),
                                   time_between(0, silent_ms)),
                       describe_status(snapshot, *deployment)},
          .remedy =
              "Free what it waits for, or give that a timeout. Serve replaces it only if its "
              "check_health fails.",
          .weight = silent_ms,
          .identity = deployment->id()};
      if (thread == nullptr && stands_still(worker))
        finding.evidence.emplace_back(
            "It does no work, and no thread is in a request, so they await something.");
      add_thing(finding, *deployment);
      add_thing(finding, *replica);
      add_work(finding, worker);
      add_or_merge(findings, std::move(finding));
    }
  }
  return findings;
}

}  // namespace rayscope
