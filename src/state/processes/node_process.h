#pragma once

// Finds the process whose stack a user asks for.

#include "state/state_service.h"

namespace rayscope {

struct NodeProcess {
  std::string node_id;
  std::int64_t pid = 0;
};

// `typed` is an id, a short id or a name. These fail, and say why, if nothing is running for it.
Result<NodeProcess> process_of_task(StateService& state, std::string_view typed, Deadline deadline);
Result<NodeProcess> process_of_actor_or_task(StateService& state, std::string_view typed,
                                             Deadline deadline);

// `node` is the whole id or the address of a live node.
Result<NodeProcess> process_on_node(StateService& state, std::string_view node, std::int64_t pid,
                                    Deadline deadline);

}  // namespace rayscope
