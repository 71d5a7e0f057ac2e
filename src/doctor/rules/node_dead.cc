#include <ranges>

#include "base/units.h"
#include "doctor/evidence/lost_objects.h"
#include "doctor/evidence/placement.h"
#include "doctor/rules.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kShown = 5;

std::string how_it_ended(const NodeFact& node) {
  if (node.death_reason == "AUTOSCALER_DRAIN_PREEMPTED") return "was preempted";
  if (node.probe == "REFUSED") return "was killed: its raylet's process went away";
  if (node.probe == "TIMED_OUT") return "froze or was cut off: its raylet stopped answering";
  return "died without notice";
}

using WaiterGroup = std::vector<Waiter>;

bool is_placeable(const WaiterGroup& same, const std::vector<Capacity>& capacities) {
  return why_unplaceable(same.front().bundles, same.front().strategy(), capacities).empty();
}

std::vector<WaiterGroup> unplaceable_waiters(const Snapshot& snapshot) {
  const std::vector<Capacity> live = node_capacities(snapshot);
  std::vector<WaiterGroup> kinds = group_waiters(waiters(snapshot));
  std::erase_if(kinds, [&](const WaiterGroup& same) {
    return !same.front().inside_group.empty() || is_placeable(same, live);
  });
  return kinds;
}

// Keeps the groups of waiters that could be placed if this node were alive.
std::vector<WaiterGroup> stranded_by(const Snapshot& snapshot, const NodeFact& node,
                                     std::vector<WaiterGroup> kinds) {
  if (kinds.empty()) return kinds;
  std::vector<Capacity> with_it = node_capacities(snapshot);
  with_it.push_back({node.id, node.total, &node.labels});
  std::erase_if(kinds, [&](const WaiterGroup& same) { return !is_placeable(same, with_it); });
  return kinds;
}

bool was_replaced(const Snapshot& snapshot, const NodeFact& node) {
  return std::ranges::any_of(snapshot.nodes, [&](const auto& other) {
    return other.second.alive && other.second.start_ms > node.end_ms;
  });
}

void add_lost_objects(const Snapshot& snapshot, const NodeFact& node, const Victims& lost,
                      Finding& finding) {
  if (const std::string objects = mention_objects(lost); !objects.empty())
    finding.evidence.push_back("Lost with it, and needed by those tasks: " + objects);
  std::set<std::string> owners;
  for (const TaskFact* task : lost.tasks) {
    if (!task->owner_id.empty() && owners.size() < kShown && owners.insert(task->owner_id).second)
      finding.evidence.push_back(fmt::format("An owner of what they needed was on it: {}",
                                             mention_owner(snapshot, task->owner_id)));
  }
  if (node.objects_made.empty()) return;
  std::int64_t bytes = 0;
  for (const ObjectFact& object : node.objects_made) bytes += object.bytes;
  finding.evidence.push_back(fmt::format(
      "Made on it and still referred to, so lost unless another node has a copy: {} of {}",
      count_of(std::ssize(node.objects_made), "object"), format_size(static_cast<double>(bytes))));
  for (const ObjectFact& object : node.objects_made | std::views::take(kShown)) {
    finding.evidence.push_back(
        fmt::format("  {}, {}, from {}", short_id(Resource::Objects, object.id),
                    format_size(static_cast<double>(object.bytes)), object.task_name));
  }
}

}  // namespace

Findings node_dead(const Snapshot& snapshot) {
  Findings findings;
  std::map<std::string, Victims> victims = victims_by_culprit(snapshot, Cause::Node);
  std::optional<std::vector<WaiterGroup>> unplaced;
  for (const auto& [id, node] : snapshot.nodes) {
    const bool is_preempted = node.death_reason == "AUTOSCALER_DRAIN_PREEMPTED";
    if (!died_unexpectedly(node) && !is_preempted) continue;
    Victims& lost = victims[id];
    // The GCS still reports the tasks on a dead node as RUNNING.
    for (const TaskFact& task : snapshot.running) {
      if (task.node_id == id) lost.tasks.push_back(&task);
    }
    Finding& finding = findings.emplace_back(Finding{
        .summary = fmt::format("{} {}.", mention(node), how_it_ended(node)),
        .evidence = {fmt::format("The GCS gave it up {}. {}", how_long_ago(snapshot, node.end_ms),
                                 node.message),
                     "It had " + format_amounts(node.total)},
        .remedy = fmt::format("Replace it. For the reason, see `rayscope logs raylet {}` and the "
                              "machine's own log; in Kubernetes, `kubectl describe pod`.",
                              short_id(Resource::Nodes, id))});
    finding.add(node);
    if (!lost.tasks.empty() || !lost.actors.empty())
      finding.evidence.push_back("Lost with it: " + lost.mention());
    add_lost_objects(snapshot, node, lost, finding);
    lost.add_to(finding);
    bool lost_a_driver = false;
    for (const JobFact& job : snapshot.jobs) {
      if (job.node_id != id || (!job.is_live() && job.end_ms < node.end_ms - 90'000)) continue;
      finding.evidence.push_back(fmt::format("The driver of job {} was on it.", job.name()));
      finding.add(job);
      lost_a_driver = true;
    }
    const bool has_recovered =
        lost.have_recovered() && !lost_a_driver && (is_preempted || was_replaced(snapshot, node));
    finding.severity =
        has_recovered ? Severity::Info : downgrade_if_old(Severity::Error, snapshot, node.end_ms);
    if (!unplaced) unplaced = unplaceable_waiters(snapshot);
    for (const WaiterGroup& same : stranded_by(snapshot, node, *unplaced)) {
      finding.evidence.push_back(fmt::format("No other node can take {}.", mention(same)));
      add_waiters(finding, same);
      finding.severity = Severity::Error;
    }
    finding.jobs.clear();
  }
  return findings;
}

}  // namespace rayscope
