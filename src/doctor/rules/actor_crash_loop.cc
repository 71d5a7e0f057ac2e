#include "doctor/evidence/blame.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {

Findings actor_crash_loop(const Snapshot& snapshot) {
  std::map<std::pair<std::string, std::string>, std::vector<const ActorFact*>> by_class;
  for (const auto& [id, actor] : snapshot.actors) {
    if (is_in_crash_loop(snapshot, actor))
      by_class[{actor.job_id, actor.class_name}].push_back(&actor);
  }
  std::map<std::string, Victims> victims = victims_by_culprit(snapshot, Cause::CrashLoop);
  Findings findings;
  for (const auto& [key, actors] : by_class) {
    const ActorFact& worst = **std::ranges::max_element(actors, {}, &ActorFact::restarts);
    const std::vector<const WorkerFact*> crashes = crashes_of(snapshot, worst);
    const std::int64_t last_ms = crashes.empty()
                                     ? (worst.end_ms != 0 ? worst.end_ms : snapshot.now_ms)
                                     : crashes.back()->end_ms;
    Finding& finding = findings.emplace_back(
        Finding{.severity = downgrade_if_old(Severity::Error, snapshot, last_ms, worst.job_id),
                .remedy = fmt::format(
                    "Fix the crash. `rayscope logs actor {} --err` has the output of each life.",
                    short_id(Resource::Actors, worst.id)),
                .weight = worst.restarts});
    std::string how;
    if (!crashes.empty()) {
      const WorkerFact& last = *crashes.back();
      const CrashOutput output = parse_crash(last.last_output.value_or(""));
      how = output.signal.empty() ? "" : " with " + output.signal;
      finding.evidence.push_back(fmt::format(
          "The last crash was {}, of pid {} on {}. {}", how_long_ago(snapshot, last.end_ms),
          last.pid, mention_node(snapshot, last.node_id),
          output.lines.empty()
              ? (last.last_output ? "It wrote nothing." : "Its output could not be read.")
              : "Its output ends:"));
      for (const std::string& line : output.lines) finding.evidence.push_back("  " + line);
    }
    finding.summary = fmt::format("{} keeps crashing{}: it has restarted {}{}.", mention(worst),
                                  how, count_of(worst.restarts, "time"),
                                  worst.death == "WORKER_DIED" ? ", and has no restart left" : "");
    if (actors.size() > 1)
      finding.evidence.push_back(fmt::format("{} of this class do the same.",
                                             count_of(std::ssize(actors) - 1, "other actor")));
    Victims calls;
    finding.add(worst);
    for (const ActorFact* actor : actors) {
      finding.add(*actor);
      std::ranges::copy(victims[actor->id].tasks, std::back_inserter(calls.tasks));
    }
    if (!calls.tasks.empty()) finding.evidence.push_back("Failed with it: " + calls.mention());
    finding.explained_tasks = calls.tasks;
  }
  return findings;
}

}  // namespace rayscope
