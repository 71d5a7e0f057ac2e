#include "doctor/evidence/wait_graph.h"

#include "doctor/rules.h"
#include "model/task_ids.h"

namespace rayscope {

WaitGraph::WaitGraph(const Snapshot& snapshot,
                     const std::function<bool(const TaskFact&)>& may_be_waiting)
    : snapshot_(snapshot) {
  const std::int64_t before_ms = snapshot.tasks_as_of_ms - kStuckAfterMs;
  for (const TaskFact& task : snapshot.running) {
    if (!task.actor_id.empty()) running_on_[task.actor_id].push_back(&task);
    if (task.start_ms < before_ms && may_be_waiting(task)) add(task);
  }
  for (const TaskFact& task : snapshot.waiting) {
    const bool is_queued = task.type == "ACTOR_TASK" && task.state != "PENDING_ARGS_AVAIL";
    if (is_queued && task.created_ms < before_ms && running_on_.contains(task.actor_id)) add(task);
  }
  while (std::erase_if(stuck_,
                       [this](const TaskFact* task) { return waits_for(*task) == nullptr; }) > 0) {
  }
}

std::vector<WaitGraph::Cycle> WaitGraph::cycles() {
  std::vector<Cycle> found;
  std::set<const TaskFact*> seen;
  for (const TaskFact& start : snapshot_.running) {
    Cycle path;
    const TaskFact* task = &start;
    for (; stuck_.contains(task) && seen.insert(task).second; task = waits_for(*task))
      path.push_back(task);
    const auto loop = std::ranges::find(path, task);
    if (loop != path.end()) found.emplace_back(loop, path.end());
  }
  return found;
}

std::vector<const TaskFact*> WaitGraph::suspects() {
  std::vector<const TaskFact*> tasks;
  for (const TaskFact& task : snapshot_.running) {
    if (stuck_.contains(&task)) tasks.push_back(&task);
  }
  return tasks;
}

const TaskFact* WaitGraph::waits_for(const TaskFact& task) {
  if (task.state == "RUNNING") {
    for (const TaskFact* child : children_[task.id]) {
      if (is_stuck(*child)) return child;
    }
    // Ray names a concurrent actor's constructor as the parent of whatever its methods submit, so
    // any method may be the one that waits. That is assumed only of a call that cannot start.
    for (const TaskFact* child : children_[constructor_task_id(task.actor_id)]) {
      if (is_stuck(*child) && child->state != "RUNNING") return child;
    }
    return nullptr;
  }
  const std::vector<const TaskFact*>& ahead = running_on_[task.actor_id];
  const bool is_held_up =
      std::ranges::all_of(ahead, [this](const TaskFact* other) { return is_stuck(*other); });
  return is_held_up ? ahead.front() : nullptr;
}

void WaitGraph::add(const TaskFact& task) {
  stuck_.insert(&task);
  children_[task.parent_id].push_back(&task);
}

}  // namespace rayscope
