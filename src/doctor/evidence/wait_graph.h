#pragma once

#include <functional>

#include "doctor/snapshot.h"

namespace rayscope {

// Finds deadlocks. A running task is stuck if it may be waiting and one of its children is stuck. A
// queued call is stuck if every task that runs on its actor is. All candidates start out as stuck,
// and those that fail these tests are removed until none does. The rest wait on a cycle.
class WaitGraph {
 public:
  using Cycle = std::vector<const TaskFact*>;

  WaitGraph(const Snapshot& snapshot, const std::function<bool(const TaskFact&)>& may_be_waiting);

  std::vector<Cycle> cycles();
  // The running tasks that would have to be waiting for those cycles to be deadlocks.
  std::vector<const TaskFact*> suspects();
  bool is_stuck(const TaskFact& task) const { return stuck_.contains(&task); }
  // The stuck task that this one waits for; null if there is none.
  const TaskFact* waits_for(const TaskFact& task);

 private:
  void add(const TaskFact& task);

  const Snapshot& snapshot_;
  std::map<std::string, std::vector<const TaskFact*>> running_on_;
  std::map<std::string, std::vector<const TaskFact*>> children_;
  std::set<const TaskFact*> stuck_;
};

}  // namespace rayscope
