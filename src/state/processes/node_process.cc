#include "state/processes/node_process.h"

#include "base/text.h"

namespace rayscope {
namespace {

Result<NodeProcess> process_of_actor(StateService& state, std::string_view typed,
                                     Deadline deadline) {
  TRY_ASSIGN(const Records actors, state.find(Resource::Actors, typed,
                                              {"state", "node_id", "pid", "worker_id"}, deadline));
  const Record& actor = actors.front();
  if (actor.text("state") == "ALIVE")
    return NodeProcess{actor.text("node_id"), actor.integer("pid")};
  // While its constructor runs, only its worker has a process id.
  if (actor.text("state") != "DEAD" && actor.has("worker_id")) {
    const auto worker = state.find(Resource::Workers, actor.text("worker_id"),
                                   {"is_alive", "node_id", "pid"}, deadline);
    if (worker && worker->front().flag("is_alive"))
      return NodeProcess{worker->front().text("node_id"), worker->front().integer("pid")};
  }
  return invalid("the actor is {}, so it has no stack. `rayscope explain {}` says why.",
                 actor.text("state"), typed);
}

}  // namespace

Result<NodeProcess> process_of_task(StateService& state, std::string_view typed,
                                    Deadline deadline) {
  TRY_ASSIGN(
      const Records attempts,
      state.find(Resource::Tasks, typed, {"state", "node_id", "worker_pid", "actor_id"}, deadline));
  const Record& task = attempts.back();
  if (task.text("state") != "RUNNING")
    return invalid("the task is {}, so it has no stack. `rayscope explain {}` says why.",
                   task.text("state"), typed);
  if (!task.has("node_id") && task.has("actor_id"))
    return process_of_actor(state, task.text("actor_id"), deadline);
  return NodeProcess{task.text("node_id"), task.integer("worker_pid")};
}

Result<NodeProcess> process_of_actor_or_task(StateService& state, std::string_view typed,
                                             Deadline deadline) {
  for (const auto find : {process_of_actor, process_of_task}) {
    Result<NodeProcess> process = find(state, typed, deadline);
    if (process || process.error().kind != ErrorKind::NotFound) return process;
  }
  return fail(ErrorKind::NotFound, "no actor or task matches {}.", quote(typed));
}

Result<NodeProcess> process_on_node(StateService& state, std::string_view node, std::int64_t pid,
                                    Deadline deadline) {
  TRY(state.refresh(Resource::Nodes, deadline));
  TRY_ASSIGN(const Records nodes,
             state.stored(with_liveness(Resource::Nodes, true), {"node_id", "node_ip"}));
  for (const Record& one : nodes) {
    if (one.text("node_id") == node || one.text("node_ip") == node)
      return NodeProcess{one.text("node_id"), pid};
  }
  return fail(ErrorKind::NotFound, "no live node is {}.", quote(node));
}

}  // namespace rayscope
