#include "doctor/evidence/activity.h"
#include "doctor/rules.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

// With no other thread to ask for the GIL, a tight Python loop keeps it too. Then only the code or
// the method's past shows that this is no ordinary computation.
bool is_out_of_character(const Snapshot& snapshot, const ThreadStack& keeper,
                         const TaskFact* call) {
  if (keeper.frames[0].file.starts_with("re/") || keeper.frames[0].file == "re.py") return true;
  const auto earlier =
      call != nullptr ? snapshot.peers.find({call->job_id, call->name}) : snapshot.peers.end();
  return earlier != snapshot.peers.end() && !earlier->second.durations_ms.empty() &&
         earlier->second.durations_ms.back() * 20 < snapshot.tasks_as_of_ms - call->start_ms;
}

}  // namespace

Findings gil_held(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.stacks.empty()) return findings;
  for (const auto& [key, worker] : workers_in(snapshot)) {
    const ThreadStack* keeper = gil_keeper(worker);
    if (keeper == nullptr || (worker.actor != nullptr && worker.actor->has_answered_lately))
      continue;
    const TaskFact* own = worker.call_on(*keeper);
    const bool is_wanted = is_gil_wanted(worker);
    std::map<std::string, std::int64_t> unanswered;
    std::int64_t count = 0;
    for (const auto* calls : {&worker.running, &worker.queued}) {
      for (const TaskFact* call : *calls) {
        if (call == own || call->created_ms > snapshot.tasks_as_of_ms - kStuckAfterMs) continue;
        unanswered[call->name] += call->count;
        count += call->count;
      }
    }
    if (!is_wanted && count == 0) continue;
    const bool harms = count > 0 && !is_loading(worker) &&
                       (is_wanted || is_out_of_character(snapshot, *keeper, own));
    const std::string place =
        (place_of(*keeper) != nullptr ? *place_of(*keeper) : keeper->frames[0]).to_string();
    Finding finding{
        .severity = harms ? Severity::Error : Severity::Info,
        .summary =
            fmt::format("{} holds the GIL in {}, and {}.", mention(worker), place,
                        count > 0 ? fmt::format("answers nothing: {} {}", count_of(count, "call"),
                                                count == 1 ? "waits" : "wait")
                                  : "its other threads cannot run"),
        .evidence = {fmt::format("For at least {}, one thread has kept the GIL. It is {}.",
                                 time_between(keeper->gil_since_ms, worker.stack->taken_ms),
                                 describe_thread(*keeper, worker.stack->taken_ms))},
        .remedy =
            fmt::format("Look for a regular expression that backtracks, or native code that keeps "
                        "the GIL, and move it into a task. `{} --native` shows the native frames.",
                        stack_command(worker)),
        .weight = count,
        .identity = worker.job_id() + worker.label() + place};
    if (count > 0)
      finding.evidence.push_back(fmt::format("Unanswered: {}.", most_frequent(unanswered)));
    add_stack(finding, mention(worker), *keeper);
    add_worker(finding, worker);
    for (const TaskFact* call : worker.running) finding.add(*call);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
