#include "doctor/evidence/lost_objects.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {

Findings object_lost(const Snapshot& snapshot) {
  Findings findings;
  const auto by_error = [](const std::string& error, const std::string& job_id, const auto&) {
    return error + "/" + job_id;
  };
  for (const auto& [key, victims] : victims_of(snapshot, Cause::Object, by_error)) {
    const TaskFact& example = *victims.tasks.back();
    const std::string objects = mention_objects(victims);
    Finding& finding = findings.emplace_back(Finding{
        .severity = victims.severity(Severity::Error, snapshot),
        .summary =
            fmt::format("{} failed with {}: {} could not be had.", victims.mention(),
                        key.substr(0, key.find('/')), objects.empty() ? "an object" : objects),
        // The last line of Ray's message has the reason.
        .evidence = last_lines(example.error_message, 1),
        .remedy = fmt::format("Return objects from tasks that may be retried, so that Ray can make "
                              "them again. `rayscope get task {}` has the whole error.",
                              short_id(Resource::Tasks, example.id))});
    if (!example.raised.place.empty())
      finding.evidence.push_back(
          fmt::format("At {}: {}", example.raised.place, example.raised.code));
    if (const NodeFact* node = find_fact(snapshot.nodes, example.object_node_id)) {
      finding.evidence.push_back(fmt::format("It was made on {}{}.", mention(*node),
                                             node->alive ? "" : ", which was then stopped"));
      finding.add(*node);
    }
    victims.add_to(finding);
  }
  return findings;
}

}  // namespace rayscope
