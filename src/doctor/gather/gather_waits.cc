#include "doctor/gather/gather_waits.h"

#include "base/parallel.h"
#include "doctor/evidence/stack_text.h"
#include "doctor/evidence/wait_graph.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"
#include "ray/gcs/agent_directory.h"
#include "ray/gcs/table_reads.h"
#include "ray/nodes/metrics_page.h"
#include "ray/tasks/task_gauges.h"

namespace rayscope {
namespace {

constexpr const char* kKeptWaits = "task_waits";
constexpr std::size_t kMostSuspects = 1000;
constexpr std::size_t kMostStacks = 16;
constexpr std::size_t kLatestChildren = 20;
// A worker reports its metrics every 10 s at the least.
constexpr std::int64_t kGaugeLagMs = 15'000;

using Suspects = std::vector<const TaskFact*>;

Suspects find_suspects(const Snapshot& snapshot) {
  Suspects suspects = WaitGraph(snapshot, [](const TaskFact&) { return true; }).suspects();
  suspects.resize(std::min(suspects.size(), kMostSuspects));
  return suspects;
}

// A task that goes from one ray.get to the next is inside one whenever it is looked at.
Status clear_those_that_move(StateService& state, Deadline deadline, Suspects& suspects,
                             Snapshot& snapshot) {
  return state.store().read(std::max(deadline, after(1s)), [&](Reader& reader) {
    std::erase_if(suspects, [&](const TaskFact* task) {
      const Records children = latest_records(
          reader,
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

void consult_gauges(const GcsClient& gcs, const Suspects& suspects, Deadline deadline,
                    Snapshot& snapshot) {
  const auto table = read_entries(gcs, Resource::Nodes, "", deadline);
  std::vector<NodeInfo> nodes = table ? decode_nodes(table->entries) : std::vector<NodeInfo>();
  std::erase_if(nodes, [&](const NodeInfo& node) {
    return !node.alive || std::ranges::none_of(suspects, [&](const TaskFact* task) {
      return node_of(snapshot, *task) == node.id;
    });
  });
  std::vector<TaskGauges> gauges(nodes.size());
  in_parallel(nodes.size(), [&](std::size_t i) {
    if (auto read = scrape_task_gauges(nodes[i], gcs.credentials(), deadline))
      gauges[i] = *std::move(read);
  });
  WaitGraph graph(snapshot, [](const TaskFact&) { return true; });
  for (const TaskFact* task : suspects) {
    const auto node = std::ranges::find(nodes, node_of(snapshot, *task), &NodeInfo::id);
    if (node == nodes.end()) continue;
    TaskGauges& by_name = gauges[node - nodes.begin()];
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

void consult_stacks(const GcsClient& gcs, Suspects suspects, Deadline deadline,
                    Snapshot& snapshot) {
  std::erase_if(suspects, [&](const TaskFact* task) {
    return snapshot.waits.contains(task->id) || task->pid == 0;
  });
  std::vector<std::optional<Wait>> waits(std::min(suspects.size(), kMostStacks));
  in_parallel(waits.size(), [&](std::size_t i) {
    const TaskFact& task = *suspects[i];
    if (const auto dump = sample_on_agent(gcs, node_of(snapshot, task),
                                          {static_cast<std::uint32_t>(task.pid)}, deadline))
      waits[i] = wait_shown_by(*dump, task.function);
  });
  for (std::size_t i = 0; i < waits.size(); ++i) {
    if (waits[i]) snapshot.waits[suspects[i]->id] = *waits[i];
  }
}

// A task's id gives its evidence, or null if it does not wait.
std::string kept_waits(StateService& state) {
  auto facts = state.store().facts();
  return facts ? std::string(text_in((*facts)[kKeptWaits])) : "";
}

std::string waits_as_kept(const Snapshot& snapshot) {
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
  if (suspects.empty() || !clear_those_that_move(state, deadline, suspects, snapshot) ||
      suspects.empty())
    return;
  if (const GcsClient* gcs = state.sources().gcs(); gcs != nullptr && is_asked_for) {
    consult_gauges(*gcs, suspects, sooner(deadline, time_left(deadline) / 2), snapshot);
    consult_stacks(*gcs, suspects, deadline, snapshot);
    return;
  }
  const auto kept = parse_json(kept_waits(state));
  if (!kept) return;
  for (const auto& entry : members(*kept)) {
    snapshot.waits.try_emplace(
        entry.key(), Wait{entry.value().is_string(), std::string(text_of(entry.value()))});
  }
}

Status keep_wait_evidence(StateService& state, bool has_native_agents) {
  if (!has_native_agents && !state.identity().dialect().scrapes_are_harmless) return {};
  const Deadline deadline = after(10s);
  Snapshot snapshot;
  TRY(state.store().read(deadline, [&](Reader& reader) {
    snapshot.now_ms = snapshot.tasks_as_of_ms = reader.view_time().now_ms;
    const Selection long_calls =
        Selection{&spec_of(Resource::Tasks)}
            .where("last_state", Operator::Equal, "RUNNING")
            .where("type", Operator::Equal, "ACTOR_TASK")
            .where("start_time_ms", Operator::Less, snapshot.now_ms - kStuckAfterMs);
    if (reader.count(long_calls).stored > 0) gather_live_tasks(reader, snapshot);
  }));
  Suspects suspects = find_suspects(snapshot);
  TRY(clear_those_that_move(state, deadline, suspects, snapshot));
  if (!suspects.empty()) {
    consult_gauges(*state.sources().gcs(), suspects, deadline, snapshot);
    // A cluster that is going down answers nothing, and its last picture should keep the evidence.
    if (snapshot.waits.empty()) return {};
  }
  const std::string waits = waits_as_kept(snapshot);
  return waits == kept_waits(state) ? Status() : state.store().set_facts({{kKeptWaits, waits}});
}

}  // namespace rayscope
