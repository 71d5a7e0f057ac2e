// A running task is stuck if one of its children is. A queued call is stuck if everything that runs
// on its actor is. What is still stuck when nothing more can be freed waits in a circle.

#include "base/text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

using Tasks = std::vector<const TaskFact*>;

class WaitGraph {
 public:
  explicit WaitGraph(const Snapshot& snapshot) {
    const std::int64_t before_ms = snapshot.tasks_as_of_ms - kStuckAfterMs;
    for (const TaskFact& task : snapshot.running) {
      if (!task.actor_id.empty()) running_on_[task.actor_id].push_back(&task);
      if (task.start_ms < before_ms) add(task);
    }
    for (const TaskFact& task : snapshot.waiting) {
      const bool is_queued = task.type == "ACTOR_TASK" && task.state != "PENDING_ARGS_AVAIL";
      if (is_queued && task.created_ms < before_ms && running_on_.contains(task.actor_id))
        add(task);
    }
    while (std::erase_if(
               stuck_, [this](const TaskFact* task) { return waits_for(*task) == nullptr; }) > 0) {
    }
  }

  std::vector<Tasks> cycles(const Snapshot& snapshot) {
    std::vector<Tasks> found;
    std::set<const TaskFact*> seen;
    for (const TaskFact& start : snapshot.running) {
      Tasks path;
      const TaskFact* task = &start;
      for (; stuck_.contains(task) && seen.insert(task).second; task = waits_for(*task))
        path.push_back(task);
      const auto loop = std::ranges::find(path, task);
      if (loop != path.end()) found.emplace_back(loop, path.end());
    }
    return found;
  }

 private:
  void add(const TaskFact& task) {
    stuck_.insert(&task);
    children_[task.parent_id].push_back(&task);
  }

  const TaskFact* waits_for(const TaskFact& task) {
    const auto is_stuck = [this](const TaskFact* other) { return stuck_.contains(other); };
    if (task.state == "RUNNING") {
      for (const TaskFact* child : children_[task.id]) {
        if (is_stuck(child)) return child;
      }
      // Ray names a concurrent actor's constructor as the parent of whatever its methods submit, so
      // any method may be the one that waits. That is assumed only of a call that cannot start.
      for (const TaskFact* child : children_[std::string(16, 'f') + task.actor_id]) {
        if (is_stuck(child) && child->state != "RUNNING") return child;
      }
      return nullptr;
    }
    const Tasks& ahead = running_on_[task.actor_id];
    return std::ranges::all_of(ahead, is_stuck) ? ahead.front() : nullptr;
  }

  std::map<std::string, Tasks> running_on_;
  std::map<std::string, Tasks> children_;
  std::set<const TaskFact*> stuck_;
};

}  // namespace

Findings deadlock(const Snapshot& snapshot) {
  Findings findings;
  for (const Tasks& cycle : WaitGraph(snapshot).cycles(snapshot)) {
    Finding finding{
        .severity = Severity::Error,
        .remedy =
            "Do not ray.get a call that leads back to the caller: return the reference, make the "
            "methods async, or raise max_concurrency. ray.kill on one of them frees the rest."};
    std::vector<std::string> circle;
    for (const TaskFact* task : cycle) {
      const ActorFact* actor = find_fact(snapshot.actors, task->actor_id);
      const std::string where =
          actor != nullptr ? mention(*actor) : mention_node(snapshot, task->node_id);
      const bool runs = task->state == "RUNNING";
      finding.evidence.push_back(
          runs ? fmt::format("{} has run on {} for {}, and waits for", mention(*task), where,
                             time_between(task->start_ms, snapshot.now_ms))
               : fmt::format("  {}, which is queued on {} behind", mention(*task), where));
      if (runs && actor != nullptr) {
        circle.push_back(where.substr(where.find(' ') + 1));
        finding.add(*actor);
      }
      if (runs) finding.add(*task);
    }
    if (circle.empty()) continue;
    finding.evidence.push_back(
        fmt::format("{}, which closes the circle.", mention(*cycle.front())));
    finding.summary =
        circle.size() == 1
            ? fmt::format(
                  "Actor {} waits for a call to itself, which cannot start until it stops waiting.",
                  circle[0])
            : fmt::format("{} actors each wait for the next: {} -> {}.", circle.size(),
                          join(circle, " -> "), circle[0]);
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
