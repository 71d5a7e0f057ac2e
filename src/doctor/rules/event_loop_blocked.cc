#include "doctor/evidence/activity.h"
#include "doctor/rules.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

// A coroutine that computes and yields looks the same at every look as one that never yields. It
// takes this many unanswered calls to tell, unless their method is known to be quick.
constexpr std::int64_t kCallsThatProveIt = 3;

std::optional<Finding> check_loop(const Snapshot& snapshot, const WorkerView& worker,
                                  const ThreadStack& loop) {
  const TaskFact* blocker = worker.call_on(loop);
  const bool is_parked = parked_for_ms(*worker.stack, loop) >= kStandsStillMs;
  // A computation moves from line to line, but stays in its coroutine.
  const std::int64_t entered_ms =
      std::max(loop.entered_ms, blocker != nullptr ? blocker->start_ms : 0);
  const bool is_in_one_call = loop.entered_ms != 0 && (blocker != nullptr || !runs_a_call(loop));
  std::int64_t blocked_ms = is_parked ? parked_for_ms(*worker.stack, loop)
                                      : (is_in_one_call ? worker.stack->taken_ms - entered_ms : 0);
  if (!worker.stack->is_measured && blocker != nullptr && !loop.is_active)
    blocked_ms = snapshot.tasks_as_of_ms - blocker->start_ms;
  if (blocked_ms < kStandsStillMs) return std::nullopt;

  std::map<std::string, std::int64_t> starving;
  std::int64_t count = 0;
  std::int64_t oldest_ms = snapshot.tasks_as_of_ms;
  bool has_quick_method = false;
  for (const auto* calls : {&worker.running, &worker.queued}) {
    for (const TaskFact* call : *calls) {
      if (call == blocker ||
          (!is_parked && blocker != nullptr && call->created_ms < blocker->created_ms))
        continue;
      starving[call->name] += call->count;
      count += call->count;
      oldest_ms = std::min(oldest_ms, call->created_ms);
      const auto earlier = snapshot.peers.find({call->job_id, call->name});
      has_quick_method = has_quick_method || (earlier != snapshot.peers.end() &&
                                              !earlier->second.durations_ms.empty() &&
                                              earlier->second.durations_ms.back() < kStuckAfterMs);
    }
  }
  if (oldest_ms > snapshot.tasks_as_of_ms - kStuckAfterMs ||
      (!is_parked && !has_quick_method && count < kCallsThatProveIt))
    return std::nullopt;

  const std::string place = place_of(loop)->to_string();
  Finding finding{
      .severity = loop.is_working && is_loading(worker) ? Severity::Info : Severity::Error,
      .summary = fmt::format(
          "{} blocks the event loop of {} at {}, and {} {}.",
          blocker != nullptr ? "the call " + blocker->function : "a background coroutine",
          mention(worker), place, count_of(count, "call"), count == 1 ? "starves" : "starve"),
      .evidence = {fmt::format(
                       "For at least {}, the loop's thread has not been seen free. It is {}.",
                       time_between(0, blocked_ms), describe_thread(loop, worker.stack->taken_ms)),
                   fmt::format("Starving: {}. The oldest has waited {}.", most_frequent(starving),
                               time_between(oldest_ms, snapshot.tasks_as_of_ms))},
      .remedy =
          "Await the call, or move it off the loop with asyncio.to_thread. In an async actor, "
          "plain methods run on the loop too.",
      .weight = count,
      .identity = worker.job_id() + worker.label() + entry_of(loop)};
  add_stack(finding, mention(worker), loop);
  finding.add(*worker.actor);
  if (blocker != nullptr) finding.add(*blocker);
  for (const TaskFact* call : worker.running) finding.add(*call);
  return finding;
}

}  // namespace

Findings event_loop_blocked(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.stacks.empty()) return findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    if (worker.stack == nullptr || worker.actor == nullptr || worker.actor->has_answered_lately)
      continue;
    // The loop of a process whose GIL another thread keeps is a victim, and not the cause.
    const ThreadStack* keeper = gil_keeper(worker);
    for (const ThreadStack& thread : worker.stack->threads) {
      if (!runs_event_loop(thread) || place_of(thread) == nullptr ||
          (keeper != nullptr && is_gil_wanted(worker)))
        continue;
      if (auto finding = check_loop(snapshot, worker, thread))
        add_or_merge(findings, *std::move(finding));
    }
  }
  return findings;
}

}  // namespace rayscope
