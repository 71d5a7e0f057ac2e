#include <ranges>

#include "base/units.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr double kFull = 0.8;  // where Ray begins to spill
constexpr std::size_t kOwnersShown = 4;

std::string size(std::int64_t bytes) {
  return format_size(static_cast<double>(bytes));
}

std::string name_of(const Snapshot& snapshot, const ObjectHolder& holder, Finding& finding) {
  for (const auto& [id, actor] : snapshot.actors) {
    if (actor.worker_id != holder.worker_id) continue;
    finding.add(actor);
    return mention(actor);
  }
  const auto task = std::ranges::find(snapshot.running, holder.worker_id, &TaskFact::worker_id);
  if (task != snapshot.running.end()) {
    finding.add(*task);
    return mention(*task);
  }
  if (const JobFact* job = snapshot.job(holder.job_id); job != nullptr && holder.is_driver)
    finding.add(*job);
  return holder.is_driver ? "the driver of job " + holder.job_id : "a worker with no task";
}

}  // namespace

Findings object_store_pressure(const Snapshot& snapshot) {
  Finding finding{.remedy =
                      "Drop references that are done with, or have fewer results in flight "
                      "(ray.wait). `rayscope list objects` shows the largest."};
  ObjectStoreUse under_pressure;
  for (const NodeUse& node : snapshot.usage.nodes) {
    const ObjectStoreUse& store = node.store;
    if (store.spilled_bytes == 0 && store.on_disk == 0 &&
        static_cast<double>(store.used) <= kFull * static_cast<double>(store.capacity))
      continue;
    under_pressure.capacity += store.capacity;
    under_pressure.spilled_bytes += store.spilled_bytes;
    if (finding.evidence.size() < kOwnersShown) {
      finding.evidence.push_back(fmt::format("{} has {} of {} in its store, and has spilled {}.",
                                             mention_node(snapshot, node.id), size(store.used),
                                             size(store.capacity), size(store.spilled_bytes)));
    }
    if (const NodeFact* fact = find_fact(snapshot.nodes, node.id)) finding.add(*fact);
  }
  if (under_pressure.capacity == 0) return {};
  // A full store or past spilling proves little: Ray counts spilled bytes since the node started,
  // and keeps copies that it could evict. Only referenced bytes show real pressure.
  if (static_cast<double>(snapshot.referenced_bytes) <
          kFull * static_cast<double>(under_pressure.capacity) ||
      snapshot.object_holders.empty()) {
    finding.severity = Severity::Info;
    finding.summary =
        fmt::format("The object store has spilled {} to disk, but what is referred to now fits.",
                    size(under_pressure.spilled_bytes));
    return under_pressure.spilled_bytes > 0 ? Findings{finding} : Findings();
  }
  for (const ObjectHolder& holder : snapshot.object_holders | std::views::take(kOwnersShown)) {
    const std::string name = name_of(snapshot, holder, finding);
    if (finding.summary.empty()) {
      finding.summary =
          fmt::format("The object store is {}: {} holds {}, and there is room for {}.",
                      under_pressure.spilled_bytes > 0 ? "spilling to disk" : "full", name,
                      size(holder.bytes), size(under_pressure.capacity));
    }
    finding.evidence.push_back(fmt::format(
        "{}, pid {}, refers to {} in {}{}.", name, holder.pid, size(holder.bytes),
        count_of(holder.objects, "object"),
        holder.call_site == "disabled" ? "" : ", most of them from " + holder.call_site));
    finding.add(Subject{"worker", holder.worker_id, std::to_string(holder.pid)});
  }
  finding.jobs.clear();  // every job shares the store
  return {finding};
}

}  // namespace rayscope
