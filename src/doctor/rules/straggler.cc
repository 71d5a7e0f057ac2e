#include <ranges>

#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kMinPeers = 5;
// A method's durations must come from several actors. On one actor, a slow call after quick ones is
// usually waiting on purpose.
constexpr std::size_t kMinPeerActors = 3;
constexpr std::int64_t kMinStragglerMs = 8000;

}  // namespace

Findings straggler(const Snapshot& snapshot) {
  std::set<std::string> parents;
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& task : *tasks) parents.insert(task.parent_id);
  }
  std::map<std::pair<std::string, std::string>, std::vector<const TaskFact*>> running;
  const WorkerViews& workers = workers_in(snapshot);
  for (const TaskFact& task : snapshot.running) {
    // A library's task may be held back on purpose, and each trial has its own pace.
    if (task.role.kind != Role::Kind::None) {
      if (task.start_ms > snapshot.tasks_as_of_ms - kStandsStillMs) continue;
      const auto worker = workers.find({task.node_id, task.pid});
      if (worker == workers.end() || hung_thread(&worker->second) == nullptr) continue;
    }
    const NodeFact* node = find_fact(snapshot.nodes, task.node_id);
    const JobFact* job = snapshot.job(task.job_id);
    const bool has_other_cause = parents.contains(task.id) ||
                                 (node != nullptr && (!node->alive || node->is_unresponsive())) ||
                                 (job != nullptr && !job->is_live());
    if (!has_other_cause) running[{task.job_id, task.name}].push_back(&task);
  }
  Findings findings;
  for (auto& [key, tasks] : running) {
    const auto peers = snapshot.peers.find(key);
    if (peers == snapshot.peers.end()) continue;
    const std::vector<std::int64_t>& durations = peers->second.durations_ms;
    if (durations.size() < kMinPeers ||
        (tasks[0]->type == "ACTOR_TASK" && peers->second.actors.size() < kMinPeerActors))
      continue;
    const std::int64_t median = durations[durations.size() / 2];
    const std::int64_t limit =
        std::max({kMinStragglerMs, 10 * median, 3 * durations[durations.size() * 9 / 10]});
    std::erase_if(tasks, [&](const TaskFact* task) {
      return snapshot.tasks_as_of_ms - task->start_ms < limit;
    });
    // If many tasks are slow, the workload has changed, and none of them is a straggler.
    // Nor is any if most of the actors are slow together, as ranks are while one of them saves.
    const bool are_in_step = tasks.size() > 1 && tasks[0]->type == "ACTOR_TASK" &&
                             tasks.size() * 2 > peers->second.actors.size();
    if (tasks.empty() || are_in_step ||
        tasks.size() > std::max<std::size_t>(1, durations.size() / kMinPeers))
      continue;

    std::ranges::sort(tasks, {}, &TaskFact::start_ms);
    const TaskFact& slowest = *tasks[0];
    Finding& finding = findings.emplace_back(Finding{
        .summary =
            fmt::format("{} has run for {} on {}, where its peers take {}.", mention(slowest),
                        time_between(slowest.start_ms, snapshot.tasks_as_of_ms),
                        mention_node(snapshot, slowest.node_id), time_between(0, median)),
        .evidence = {fmt::format("The slowest of the last {} took {}.",
                                 count_of(std::ssize(durations), "peer"),
                                 time_between(0, durations.back()))},
        .remedy = fmt::format("See what it is doing with `rayscope stack {}`, and compare its "
                              "input and its node with the others'.",
                              short_id(Resource::Tasks, slowest.id))});
    std::map<std::string, std::int64_t> nodes;
    for (const TaskFact* task : tasks) {
      finding.add(*task);
      ++nodes[mention_node(snapshot, task->node_id)];
      if (const NodeFact* node = find_fact(snapshot.nodes, task->node_id)) finding.add(*node);
    }
    if (tasks.size() > 1)
      finding.evidence.push_back(
          fmt::format("{} are this slow: {}.", tasks.size(), most_frequent(nodes)));
  }
  return findings;
}

}  // namespace rayscope
