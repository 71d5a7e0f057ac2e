#include <ranges>

#include "doctor/evidence/blame.h"
#include "doctor/rules.h"

namespace rayscope {

namespace {

std::map<std::string, Victims> work_by_node(const Snapshot& snapshot) {
  std::map<std::string, Victims> work;
  for (const TaskFact& task : snapshot.running) work[task.node_id].tasks.push_back(&task);
  for (const auto& [id, actor] : snapshot.actors) {
    if (actor.state == "ALIVE") work[actor.node_id].actors.push_back(&actor);
  }
  return work;
}

}  // namespace

Findings node_unresponsive(const Snapshot& snapshot) {
  Findings findings;
  if (std::ranges::none_of(snapshot.nodes | std::views::values, &NodeFact::is_unresponsive))
    return findings;
  std::map<std::string, Victims> work = work_by_node(snapshot);
  std::map<std::string, Victims> victims = victims_by_culprit(snapshot, Cause::Node);
  for (const auto& [id, node] : snapshot.nodes) {
    if (!node.is_unresponsive()) continue;
    const bool is_gone = node.probe == "REFUSED";
    Finding& finding = findings.emplace_back(Finding{
        .severity = Severity::Error,
        .summary = fmt::format("{} {}, though the GCS still holds it for alive.", mention(node),
                               is_gone ? "has been killed" : "is frozen or cut off"),
        .evidence = {fmt::format("For at least {}, {}.",
                                 time_between(node.probe_since_ms, snapshot.now_ms),
                                 node.probe_detail)},
        .remedy =
            is_gone ? "Start the node again. Ray will retry its work once the GCS has given it up."
                    : "Look at the machine's load, swap and network. The GCS gives such a node up "
                      "after about a minute."});
    finding.add(node);
    const Victims& there = work[id];
    if (!there.tasks.empty() || !there.actors.empty())
      finding.evidence.push_back("On it: " + there.mention());
    const Victims& lost = victims[id];
    if (!lost.tasks.empty() || !lost.actors.empty())
      finding.evidence.push_back("Lost with it: " + lost.mention());
    there.add_to(finding);
    lost.add_to(finding);
    finding.jobs.clear();
  }
  return findings;
}

}  // namespace rayscope
