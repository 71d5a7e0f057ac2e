#include "base/text.h"
#include "doctor/evidence/wait_graph.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

std::optional<Finding> describe(const Snapshot& snapshot, const WaitGraph::Cycle& cycle) {
  Finding finding{
      .severity = Severity::Error,
      .remedy =
          "Do not ray.get a call that leads back to the caller: return the reference, make the "
          "methods async, or raise max_concurrency. ray.kill on one of them frees the rest."};
  std::vector<std::string> cycle_actors;
  for (const TaskFact* task : cycle) {
    const ActorFact* actor = find_fact(snapshot.actors, task->actor_id);
    const std::string where =
        actor != nullptr ? mention(*actor) : mention_node(snapshot, task->node_id);
    const bool runs = task->state == "RUNNING";
    finding.evidence.push_back(
        runs ? fmt::format("{} has run on {} for {} ({}), and waits for", mention(*task), where,
                           time_between(task->start_ms, snapshot.now_ms),
                           snapshot.waits.at(task->id).evidence)
             : fmt::format("  {}, which is queued on {} behind", mention(*task), where));
    if (runs && actor != nullptr) {
      cycle_actors.push_back(where.substr(where.find(' ') + 1));
      finding.add(*actor);
    }
    if (runs) finding.add(*task);
  }
  if (cycle_actors.empty()) return std::nullopt;
  finding.evidence.push_back(fmt::format("{}, which closes the circle.", mention(*cycle.front())));
  finding.summary =
      cycle_actors.size() == 1
          ? fmt::format(
                "Actor {} waits for a call to itself, which cannot start until it stops waiting.",
                cycle_actors[0])
          : fmt::format("{} actors each wait for the next: {} -> {}.", cycle_actors.size(),
                        join(cycle_actors, " -> "), cycle_actors[0]);
  return finding;
}

WaitGraph graph_of_certain_waits(const Snapshot& snapshot) {
  // A task that has other work under way may be waiting for that instead.
  WaitGraph possible(snapshot, [](const TaskFact&) { return true; });
  std::set<std::string_view> have_other_work;
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& task : *tasks) {
      if (!possible.is_stuck(task)) have_other_work.insert(task.parent_id);
    }
  }
  return {snapshot, [&](const TaskFact& task) {
            const Wait* wait = find_fact(snapshot.waits, task.id);
            return wait != nullptr && wait->is_blocked && !have_other_work.contains(task.id);
          }};
}

}  // namespace

Findings deadlock(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.waits.empty()) return findings;
  for (const WaitGraph::Cycle& cycle : graph_of_certain_waits(snapshot).cycles()) {
    if (auto finding = describe(snapshot, cycle)) findings.push_back(*std::move(finding));
  }
  return findings;
}

std::string doubt_about_deadlock(const Snapshot& snapshot) {
  WaitGraph not_ruled_out(snapshot, [&](const TaskFact& task) {
    const Wait* wait = find_fact(snapshot.waits, task.id);
    return wait == nullptr || wait->is_blocked;
  });
  const std::vector<WaitGraph::Cycle> cycles = not_ruled_out.cycles();
  if (cycles.empty()) return "";
  const WaitGraph certain = graph_of_certain_waits(snapshot);
  for (const WaitGraph::Cycle& cycle : cycles) {
    if (!certain.is_stuck(*cycle.front())) {
      return fmt::format(
          "{} is in a circle of calls that cannot start, but was not seen to wait for them",
          mention(*cycle.front()));
    }
  }
  return "";
}

}  // namespace rayscope
