#pragma once

#include <functional>

#include "doctor/snapshot.h"

namespace rayscope {

// A running task is stuck if it may be waiting and one of its children is stuck. A queued call is
// stuck if everything that runs on its actor is. What is still stuck when nothing more can be freed
// waits in a circle.
class WaitGraph {
 public:
  using Cycle = std::vector<const TaskFact*>;

  WaitGraph(const Snapshot& snapshot, const std::function<bool(const TaskFact&)>& may_be_waiting);

  std::vector<Cycle> cycles();
  // The running tasks that would have to be waiting for there to be such circles.
  std::vector<const TaskFact*> suspects();
  bool is_stuck(const TaskFact& task) const { return stuck_.contains(&task); }
  // Null unless the task is stuck.
  const TaskFact* waits_for(const TaskFact& task);

 private:
  void add(const TaskFact& task);

  const Snapshot& snapshot_;
  std::map<std::string, std::vector<const TaskFact*>> running_on_;
  std::map<std::string, std::vector<const TaskFact*>> children_;
  std::set<const TaskFact*> stuck_;
};

}  // namespace rayscope
