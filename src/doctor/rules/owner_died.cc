#include "doctor/evidence/lost_objects.h"
#include "doctor/rules.h"

namespace rayscope {

Findings owner_died(const Snapshot& snapshot) {
  Findings findings;
  const auto by_owner = [](const std::string& owner_id, const std::string& job_id, const auto&) {
    return owner_id + "/" + job_id;
  };
  for (const auto& [key, victims] : victims_of(snapshot, Cause::Owner, by_owner)) {
    const std::string owner_id = key.substr(0, key.find('/'));
    const TaskFact& example = *victims.tasks.back();
    const bool lacked_an_object = std::ranges::any_of(victims.tasks, [](const TaskFact* task) {
      return task->raised.rays_error == "OwnerDiedError";
    });
    const std::string objects = mention_objects(victims);
    const std::string owner = fmt::format("{}, {}", mention_owner(snapshot, owner_id),
                                          how_owner_ended(snapshot, owner_id));
    Finding& finding = findings.emplace_back(Finding{
        .severity = victims.severity(Severity::Error, snapshot),
        .summary =
            lacked_an_object
                ? fmt::format("{} failed with OwnerDiedError: the owner of {}, {}.",
                              victims.mention(), objects.empty() ? "an object" : objects, owner)
                : fmt::format("{} failed because the owner of {}, {}.", victims.mention(),
                              example.error_type == "OWNER_DIED" ? "the work" : "the actor", owner),
        .evidence = {"What a process makes with ray.put or .remote() ends with that process."},
        .remedy = "Keep the owner alive while its work is needed, or let a process that lives "
                  "longer make it. A result that a task returns belongs to its caller."});
    if (!example.raised.place.empty())
      finding.evidence.push_back(
          fmt::format("At {}: {}", example.raised.place, example.raised.code));
    finding.evidence.push_back(
        fmt::format("The latest was {}.", how_long_ago(snapshot, victims.last_ms())));
    if (const ActorFact* actor = actor_of_worker(snapshot, owner_id)) finding.add(*actor);
    if (!owner_id.empty()) finding.add(Subject{"worker", owner_id, ""});
    victims.add_to(finding);
  }
  return findings;
}

}  // namespace rayscope
