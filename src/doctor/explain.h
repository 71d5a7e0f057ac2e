#pragma once

#include "doctor/finding.h"
#include "state/state_service.h"

namespace rayscope {

struct Explanation {
  Subject subject;
  std::string state;
  std::string reason;  // why it is in that state
  std::vector<std::string> details;
  Findings findings;           // those that are about it
  bool is_incomplete = false;  // the last details then say what could not be read
};

// `typed` is the id, a unique prefix of it, or the name of a task, actor, placement group, job or
// node, or of a dataset, deployment, run or the like. `kind` may be empty.
Result<Explanation> explain(StateService& state, std::string_view kind, std::string_view typed,
                            Deadline deadline);

Explanation explain_task(const Snapshot& snapshot, const TaskFact& task);
Explanation explain_actor(const Snapshot& snapshot, const ActorFact& actor);
Explanation explain_group(const Snapshot& snapshot, const GroupFact& group);
Explanation explain_job(const Snapshot& snapshot, const JobFact& job);
Explanation explain_node(const Snapshot& snapshot, const NodeFact& node);

Explanation explain_library_thing(const Snapshot& snapshot, const LibraryFact& thing);

// For a running task, a live actor or a running job's driver, adds what its process shows.
void add_what_it_is_doing(const Snapshot& snapshot, Explanation& explanation);

}  // namespace rayscope
