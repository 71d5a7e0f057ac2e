#pragma once

#include "state/state_service.h"

namespace rayscope {

// What a user typed to pick processes. All parts that are given must hold.
struct ProcessChoice {
  std::string job;
  std::string class_name;  // or the name of running tasks
  std::string actor;
  std::string worker;
  std::string driver;  // its job
  std::string node;
  std::int64_t pid = 0;
  std::string name;  // of a dataset, deployment, run or the like
  std::string kind;  // which of those it is; may be empty
};

struct ChosenProcess {
  StackRequest request;
  std::string label;  // its class, task or program, which processes that do the same work share
  std::string actor_id;
  std::string actor_name;
  std::string worker_id;  // for a child, that of the worker above it
};

// The live Python processes that match: workers, drivers and their children. In a recording they
// are those that were live at its end, or whose stack it has. Fails if there are none.
Result<Answer<std::vector<ChosenProcess>>> choose_processes(StateService& state,
                                                            const ProcessChoice& choice,
                                                            Deadline deadline);

}  // namespace rayscope
