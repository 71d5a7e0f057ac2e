#include "doctor/gather/gather_waits.h"

#include "doctor/evidence/stack_waits.h"
#include "doctor/evidence/wait_graph.h"
#include "doctor/evidence/workers.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostSuspects = 1000;
constexpr std::size_t kLatestChildren = 20;
// A worker reports its metrics at least every 10 s.
constexpr std::int64_t kGaugeLagMs = 15'000;

using Suspects = std::vector<const TaskFact*>;

Suspects find_suspects(const Snapshot& snapshot) {
  Suspects suspects = WaitGraph(snapshot, [](const TaskFact&) { return true; }).suspects();
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  return suspects;
}

// A task that goes from one ray.get to the next looks blocked whenever it is sampled. If it has
// submitted a child lately, it is making progress.
Status drop_suspects_that_progress(StateService& state, Deadline deadline, Suspects& suspects,
                                   Snapshot& snapshot) {
  return state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    std::erase_if(suspects, [&](const TaskFact* task) {
      const Records children = view.newest(
          Selection{&spec_of(Resource::Tasks)}.where("parent_task_id", Operator::Equal, task->id),
          {"creation_time_ms"}, kLatestChildren);
      const bool moves = std::ranges::any_of(children, [&](const Record& child) {
        return child.integer("creation_time_ms") > snapshot.tasks_as_of_ms - kStuckAfterMs;
      });
      if (moves) snapshot.waits[task->id] = {.is_blocked = false};
      return moves;
    });
  });
}

std::string node_of(const Snapshot& snapshot, const TaskFact& task) {
  const ActorFact* actor = find_fact(snapshot.actors, task.actor_id);
  return task.node_id.empty() && actor != nullptr ? actor->node_id : task.node_id;
}

void consult_gauges(const StateService& state, const Suspects& suspects, Deadline deadline,
                    Snapshot& snapshot) {
  std::set<std::string> node_ids;
  for (const TaskFact* task : suspects) node_ids.insert(node_of(snapshot, *task));
  std::map<std::string, TaskGauges> by_node = state.task_gauges(node_ids, deadline);
  WaitGraph graph(snapshot, [](const TaskFact&) { return true; });
  for (const TaskFact* task : suspects) {
    TaskGauges& by_name = by_node[node_of(snapshot, *task)];
    const TaskGauge gauge = by_name[by_name.contains(task->name) ? task->name : task->function];
    if (gauge.blocked > 0 && gauge.working <= 0)
      snapshot.waits[task->id] = {true, "its worker reports that it is in ray.get or ray.wait"};
    // An async method awaits without ray.get. Its calls name the constructor as their parent.
    const TaskFact& call = *graph.waits_for(*task);
    if (gauge.working > 0 && gauge.blocked <= 0 && call.parent_id == task->id &&
        call.created_ms < snapshot.now_ms - kGaugeLagMs)
      snapshot.waits[task->id] = {.is_blocked = false};
  }
}

void consult_stacks(const Suspects& suspects, Snapshot& snapshot) {
  const WorkerViews workers = view_workers(snapshot);
  WaitGraph graph(snapshot, [](const TaskFact&) { return true; });
  for (const TaskFact* task : suspects) {
    const WorkerView* worker =
        snapshot.waits.contains(task->id) ? nullptr : worker_of(workers, *task);
    // An earlier look may have caught it before it made the call that it could be waiting for.
    if (worker == nullptr || worker->stack == nullptr ||
        worker->stack->taken_ms < graph.waits_for(*task)->created_ms)
      continue;
    if (const auto wait = wait_shown_by(*worker->stack, task->function))
      snapshot.waits[task->id] = *wait;
  }
}

void consult_saved_gauges(StateService& state, Snapshot& snapshot) {
  const auto kept = parse_json(state.saved_wait_evidence());
  if (!kept) return;
  for (const auto& entry : members(*kept)) {
    snapshot.waits.try_emplace(
        entry.key(), Wait{entry.value().is_string(), std::string(text_of(entry.value()))});
  }
}

// Returns a JSON object that maps each task's id to its evidence, or to null if it is not blocked.
std::string waits_to_json(const Snapshot& snapshot) {
  if (snapshot.waits.empty()) return "";
  JsonWriter out;
  out.begin_object();
  for (const auto& [task_id, wait] : snapshot.waits)
    wait.is_blocked ? out.key(task_id).text(wait.evidence) : out.key(task_id).null();
  return out.end_object().take();
}

}  // namespace

void gather_waits(StateService& state, bool is_asked_for, Deadline deadline, Snapshot& snapshot) {
  Suspects suspects = find_suspects(snapshot);
  if (suspects.empty() || !drop_suspects_that_progress(state, deadline, suspects, snapshot) ||
      suspects.empty())
    return;
  if (state.is_live() && is_asked_for) {
    consult_gauges(state, suspects, sooner(deadline, time_left(deadline) / 2), snapshot);
  } else {
    consult_saved_gauges(state, snapshot);
  }
  consult_stacks(suspects, snapshot);
}

Status record_wait_evidence(StateService& state, bool has_native_agents) {
  if (!has_native_agents && !state.identity().dialect().scrapes_are_harmless) return {};
  const Deadline deadline = after(10s);
  Snapshot snapshot;
  TRY(state.read(deadline, [&](StateView& view) {
    snapshot.now_ms = snapshot.tasks_as_of_ms = view.now_ms();
    const Selection long_calls =
        Selection{&spec_of(Resource::Tasks)}
            .where("last_state", Operator::Equal, "RUNNING")
            .where("type", Operator::Equal, "ACTOR_TASK")
            .where("start_time_ms", Operator::Less, snapshot.now_ms - kStuckAfterMs);
    if (view.count(long_calls) > 0) gather_live_tasks(view, snapshot);
  }));
  Suspects suspects = find_suspects(snapshot);
  TRY(drop_suspects_that_progress(state, deadline, suspects, snapshot));
  if (!suspects.empty()) {
    consult_gauges(state, suspects, deadline, snapshot);
    // A cluster that is shutting down answers nothing, and its recording should keep the last
    // evidence.
    if (snapshot.waits.empty()) return {};
  }
  return state.save_wait_evidence(waits_to_json(snapshot));
}

}  // namespace rayscope
