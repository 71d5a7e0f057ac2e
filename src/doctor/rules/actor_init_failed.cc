#include "doctor/evidence/blame.h"
#include "doctor/rules.h"

namespace rayscope {

Findings actor_init_failed(const Snapshot& snapshot) {
  const auto by_exception = [](const auto&, const std::string& job_id, const std::string& message) {
    const RaisedException raised = parse_exception(message);
    return job_id + raised.type + raised.place;
  };
  Findings findings;
  for (const auto& [key, victims] : victims_of(snapshot, Cause::Constructor, by_exception)) {
    // The constructor's task may be reported a moment before its actor's death.
    if (victims.actors.empty()) continue;
    const RaisedException raised = parse_exception(victims.actors.back()->death_message);
    Finding& finding = findings.emplace_back(Finding{
        .severity = victims.severity(Severity::Error, snapshot),
        .summary = fmt::format("The constructor of {} raised {}",
                               Victims{.actors = victims.actors}.mention(), raised.described()),
        .remedy = "Fix the constructor or its arguments. Ray does not restart an actor "
                  "whose constructor raised."});
    if (!raised.place.empty())
      finding.evidence.push_back(
          fmt::format("At {}{}{}", raised.place, raised.code.empty() ? "" : ": ", raised.code));
    finding.evidence.push_back(raised.described());
    Victims calls{victims.tasks};
    std::erase_if(calls.tasks, [](const TaskFact* task) { return task->type != "ACTOR_TASK"; });
    if (!calls.tasks.empty()) finding.evidence.push_back("Failed with it: " + calls.mention());
    victims.add_to(finding);
  }
  return findings;
}

}  // namespace rayscope
