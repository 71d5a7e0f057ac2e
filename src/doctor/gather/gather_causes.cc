// Reads the workers, owners and objects that the snapshot's failures refer to.

#include "doctor/gather/gather.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostWorkers = 5000;
constexpr std::size_t kMostObjects = 5000;
constexpr std::size_t kTaskIdLength = 48;

// Ray does not say where an object is. Its first copy is on the node of the task that made it, and
// its id starts with that task's id. This returns that task's latest attempt that had a node.
std::optional<Record> maker_of(StateView& view, const std::string& object_id) {
  const Records attempts =
      view.oldest(Selection{&spec_of(Resource::Tasks)}
                      .where("task_id", Operator::Equal, object_id.substr(0, kTaskIdLength))
                      .where("node_id", Operator::NotEqual, Value()),
                  {"attempt_number", "node_id", "name"});
  const auto last = std::ranges::max_element(
      attempts, {}, [](const Record& attempt) { return attempt.integer("attempt_number"); });
  return last != attempts.end() ? std::optional(*last) : std::nullopt;
}

}  // namespace

const std::vector<std::string_view> kWorkerFactColumns = {
    "worker_id", "node_id", "pid", "end_time_ms", "exit_type", "exit_detail"};

WorkerFact worker_fact(const Record& worker) {
  return {worker.text("worker_id"),      worker.text("node_id"),   worker.integer("pid"),
          worker.integer("end_time_ms"), worker.text("exit_type"), worker.text("exit_detail")};
}

void gather_workers_of_failures(StateView& view, Snapshot& snapshot) {
  std::set<std::string> ids;
  const auto want = [&](const std::string& id) {
    if (!id.empty() && ids.size() < kMostWorkers && !snapshot.dead_workers.contains(id))
      ids.insert(id);
  };
  for (const TaskFact& task : snapshot.failed) {
    want(task.owner_id);
    if (task.error_type != "TASK_EXECUTION_EXCEPTION") want(task.worker_id);
  }
  for (const auto& [id, actor] : snapshot.actors) {
    want(actor.owner_id);
    if (actor.death == "WORKER_DIED") want(actor.worker_id);
  }
  if (ids.empty()) return;
  const ResourceSpec& spec = spec_of(Resource::Workers);
  Selection ended{&spec, {{&spec.column("worker_id"), Operator::Equal, {ids.begin(), ids.end()}}}};
  for (const Record& row :
       view.oldest(ended.where("live", Operator::Equal, 0), kWorkerFactColumns)) {
    WorkerFact worker = worker_fact(row);
    (worker.exit_type.starts_with("INTENDED") ? snapshot.exited_workers
                                              : snapshot.dead_workers)[row.text("worker_id")] =
        std::move(worker);
  }
}

void gather_origins_of_lost_objects(StateView& view, Snapshot& snapshot) {
  std::map<std::string, std::string> nodes;
  for (TaskFact& task : snapshot.failed) {
    if (task.object_id.empty()) continue;
    if (!nodes.contains(task.object_id) && nodes.size() < kMostObjects) {
      const auto maker = maker_of(view, task.object_id);
      nodes[task.object_id] = maker ? maker->text("node_id") : "";
    }
    if (const std::string* node_id = find_fact(nodes, task.object_id))
      task.object_node_id = *node_id;
  }
}

void gather_objects_of_dead_nodes(StateView& view, Snapshot& snapshot) {
  std::map<std::string, std::int64_t> sizes;
  for (const Record& object :
       view.oldest(objects_in_stores(), {"object_id", "object_size"}, kMostObjects))
    sizes[object.text("object_id")] = object.integer("object_size");
  for (const auto& [id, bytes] : sizes) {
    const auto maker = maker_of(view, id);
    const auto node = snapshot.nodes.find(maker ? maker->text("node_id") : "");
    if (maker && node != snapshot.nodes.end() && !node->second.alive)
      node->second.objects_made.push_back({id, bytes, maker->text("name")});
  }
}

Selection objects_in_stores() {
  // Smaller objects stay in their owner's heap.
  return Selection{&spec_of(Resource::Objects)}.where("object_size", Operator::GreaterOrEqual,
                                                      100 * 1024);
}

}  // namespace rayscope
