#include "doctor/blame.h"
#include "doctor/rules.h"

namespace rayscope {

Findings node_unresponsive(const Snapshot& snapshot) {
  Findings findings;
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
    Victims there;
    for (const TaskFact& task : snapshot.running) {
      if (task.node_id == id) there.tasks.push_back(&task);
    }
    for (const auto& [actor_id, actor] : snapshot.actors) {
      if (actor.node_id == id && actor.state == "ALIVE") there.actors.push_back(&actor);
    }
    if (!there.tasks.empty() || !there.actors.empty())
      finding.evidence.push_back("On it: " + there.mention());
    const Victims lost = victims_by_culprit(snapshot, Cause::Node)[id];
    if (!lost.tasks.empty() || !lost.actors.empty())
      finding.evidence.push_back("Lost with it: " + lost.mention());
    there.add_to(finding);
    lost.add_to(finding);
    finding.jobs.clear();
  }
  return findings;
}

}  // namespace rayscope
