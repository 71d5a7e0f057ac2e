// Standing still is no fault, as programs sleep and wait for input. This only says where.

#include "doctor/evidence/activity.h"
#include "doctor/rules.h"
#include "model/stack_reading.h"

namespace rayscope {

Findings standing_still(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.stacks.empty()) return findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    const ThreadStack* thread = worker.thread();
    if (thread == nullptr || !worker.is_quiet() || worker.does_work()) continue;
    const TaskFact* call = worker.call_on(*thread);
    const std::int64_t still_ms = worker.still_for_ms(*thread);
    const bool is_stopped = worker.process->is_stopped;
    if (call == nullptr || still_ms < kStandsStillMs ||
        (!is_stopped && !blocking_ray_call(*thread).empty()))
      continue;
    const std::string doing = describe_thread(*thread, worker.stack->taken_ms);
    Finding finding{
        .severity = is_stopped ? Severity::Warning : Severity::Info,
        .summary = is_stopped ? fmt::format("{} was stopped by a signal or a debugger, {}.",
                                            mention(*call), doing)
                              : fmt::format("{} stands still {}.", mention(*call), doing),
        .evidence = {fmt::format(
            "It has run for {}, and done no work for at least {}. {} behind it.",
            time_between(call->start_ms, snapshot.tasks_as_of_ms), time_between(0, still_ms),
            worker.queued_calls() == 0 ? "No call is queued"
                                       : "Queued: " + count_of(worker.queued_calls(), "call"))},
        .remedy = is_stopped ? fmt::format("`kill -CONT {}` on {} resumes it.", key.second,
                                           mention_node(snapshot, key.first))
                             : "Nothing, if it is meant to wait there.",
        .weight = 1 + worker.queued_calls(),
        .identity =
            fmt::format("{}{}{}{}", call->job_id, call->name, spot_of(*thread), is_stopped)};
    finding.add(*call);
    add_worker(finding, worker);
    add_stack(finding, mention(worker), *thread);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
