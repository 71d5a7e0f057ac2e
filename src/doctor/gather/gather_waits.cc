#include "doctor/gather/gather_waits.h"

#include "base/parallel.h"
#include "doctor/evidence/stack_text.h"
#include "doctor/evidence/wait_graph.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostSuspects = 1000;
constexpr std::size_t kMostStacks = 16;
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

void consult_stacks(const StateService& state, Suspects suspects, Deadline deadline,
                    Snapshot& snapshot) {
  std::erase_if(suspects, [&](const TaskFact* task) {
    return snapshot.waits.contains(task->id) || task->pid == 0;
  });
  std::vector<std::optional<Wait>> waits(std::min(suspects.size(), kMostStacks));
  in_parallel(waits.size(), [&](std::size_t i) {
    const TaskFact& task = *suspects[i];
    if (const auto dump = state.sample_process(node_of(snapshot, task),
                                               {static_cast<std::uint32_t>(task.pid)}, deadline))
      waits[i] = wait_shown_by(*dump, task.function);
  });
  for (std::size_t i = 0; i < waits.size(); ++i) {
    if (waits[i]) snapshot.waits[suspects[i]->id] = *waits[i];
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
    consult_stacks(state, suspects, deadline, snapshot);
    return;
  }
  const auto kept = parse_json(state.saved_wait_evidence());
  if (!kept) return;
  for (const auto& entry : members(*kept)) {
    snapshot.waits.try_emplace(
        entry.key(), Wait{entry.value().is_string(), std::string(text_of(entry.value()))});
  }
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
