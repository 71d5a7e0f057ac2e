// Tells starvation from an ordinary backlog: starved work would still not fit after everything that
// is making progress has finished.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/activity.h"
#include "doctor/evidence/placement.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kHoldersShown = 8;

// Resources whose holder is not about to release them.
struct Hold {
  enum class Kind : std::uint8_t { IdleActor, UncalledActor, IdleReservation, BlockedParent };
  Kind kind;
  std::string node_id;
  std::string group_id;  // the placement group that the holder runs in
  Amounts resources;
  const ActorFact* actor = nullptr;
  const TaskFact* task = nullptr;
  const GroupFact* group = nullptr;
  std::int64_t since_ms = 0;
  std::string doing;  // what an actor with no calls is in
};

class Holds {
 public:
  Holds(const Snapshot& snapshot, const std::vector<Waiter>& waiting)
      : snapshot_(snapshot),
        workers_(view_workers(snapshot)),
        stuck_before_ms_(snapshot.tasks_as_of_ms - kStuckAfterMs) {
    for (const TaskFact& task : snapshot.running) {
      by_id_[task.id] = &task;
      if (!task.actor_id.empty()) calls_[task.actor_id].push_back(&task);
    }
    for (const Waiter& waiter : waiting) {
      if (waiter.task != nullptr && waiter.since_ms < stuck_before_ms_)
        mark_ancestors(waiter.task->parent_id);
    }
    for (const Holder& holder : snapshot.usage.holders) {
      if (holder.placement_group_id.empty() && holder.resources.contains("CPU"))
        released_cpu_[holder.node_id] += holder.resources.at("CPU");
    }
    for (const NodeUse& node : snapshot.usage.nodes) {
      if (const auto cpu = node.resources.find("CPU"); cpu != node.resources.end())
        released_cpu_[node.id] -= cpu->second.used - (cpu->second.reserved - cpu->second.idle);
    }
  }

  std::vector<Hold> find() {
    std::vector<Hold> holds;
    std::set<std::string> busy_groups;
    for (const Holder& holder : snapshot_.usage.holders) {
      auto hold = holder.actor_id.empty() ? of_task(holder) : of_actor(holder);
      if (!hold) busy_groups.insert(holder.placement_group_id);
      if (hold) holds.push_back(*std::move(hold));
    }
    for (const auto& [id, group] : snapshot_.groups) {
      if (busy_groups.contains(id) || group.created_ms > stuck_before_ms_) continue;
      for (const auto& [node_id, resources] : group.placed)
        holds.push_back({.kind = Hold::Kind::IdleReservation,
                         .node_id = node_id,
                         .resources = resources,
                         .group = &group});
    }
    return holds;
  }

 private:
  void mark_ancestors(std::string id) {
    while (by_id_.contains(id) && blocked_.insert(id).second) id = by_id_[id]->parent_id;
  }

  std::optional<Hold> of_actor(const Holder& holder) {
    const ActorFact* actor = find_fact(snapshot_.actors, holder.actor_id);
    if (actor == nullptr) return std::nullopt;
    Hold hold{Hold::Kind::IdleActor, holder.node_id, holder.placement_group_id, holder.resources,
              actor};
    const auto& calls = calls_[actor->id];
    if (calls.empty()) {
      hold.since_ms = std::max(actor->last_call_ms, actor->start_ms);
      const WorkerView* worker = worker_of(workers_, *actor);
      const Activity activity = activity_between_calls(worker);
      if (actor->state != "ALIVE" || hold.since_ms >= stuck_before_ms_ ||
          activity == Activity::Busy || activity == Activity::Unsettled)
        return std::nullopt;
      if (actor->hides_its_calls && activity != Activity::Idle) return std::nullopt;
      if (activity == Activity::Idle)
        hold.since_ms = std::max(hold.since_ms, snapshot_.now_ms - worker->process->quiet_for_ms());
      if (activity != Activity::Idle) hold.kind = Hold::Kind::UncalledActor;
      if (activity == Activity::Waiting)
        hold.doing = " " + describe_work(*worker, worker->thread());
      return hold;
    }
    hold.kind = Hold::Kind::BlockedParent;
    hold.task = calls.front();
    return std::ranges::all_of(calls,
                               [&](const TaskFact* call) { return blocked_.contains(call->id); })
               ? std::optional(hold)
               : std::nullopt;
  }

  std::optional<Hold> of_task(const Holder& holder) {
    if (!blocked_.contains(holder.task_id)) return std::nullopt;
    Hold hold{.kind = Hold::Kind::BlockedParent,
              .node_id = holder.node_id,
              .group_id = holder.placement_group_id,
              .resources = holder.resources,
              .task = by_id_[holder.task_id]};
    // A task that blocks in ray.get releases its CPU and keeps its other resources. If no CPU on
    // the node has been released, the task is still working.
    if (hold.resources.erase("CPU") > 0 && hold.group_id.empty() &&
        released_cpu_[holder.node_id] < 1e-3)
      return std::nullopt;
    return hold;
  }

  const Snapshot& snapshot_;
  const WorkerViews workers_;
  const std::int64_t stuck_before_ms_;
  std::map<std::string, const TaskFact*> by_id_;
  std::map<std::string, std::vector<const TaskFact*>> calls_;
  std::set<std::string> blocked_;
  std::map<std::string, double> released_cpu_;
};

std::vector<Capacity> capacities_for(const Snapshot& snapshot, const Waiter& waiter) {
  if (waiter.inside_group.empty()) return node_capacities(snapshot);
  std::vector<Capacity> capacities;
  const GroupFact* group = find_fact(snapshot.groups, waiter.inside_group);
  if (group == nullptr || group->state != "CREATED") return capacities;
  for (const auto& [node_id, resources] : group->placed) capacities.push_back({node_id, resources});
  return capacities;
}

// Subtracts the holds from the capacities, and returns the holds that have what the waiter needs.
std::vector<const Hold*> subtract_holds(const std::vector<Hold>& holds, const Waiter& waiter,
                                        std::vector<Capacity>& capacities) {
  std::map<std::string, Capacity*> by_node;
  for (Capacity& capacity : capacities) {
    if (std::ranges::any_of(waiter.bundles,
                            [&](const Request& bundle) { return fits(bundle, capacity); }))
      by_node[capacity.node_id] = &capacity;
  }
  std::vector<const Hold*> relevant;
  for (const Hold& hold : holds) {
    const bool is_inside = !waiter.inside_group.empty();
    if (hold.group_id != waiter.inside_group || (is_inside && hold.group != nullptr) ||
        !by_node.contains(hold.node_id))
      continue;
    if (hold.group != nullptr && hold.group == waiter.group) continue;
    for (const auto& [name, amount] : hold.resources)
      by_node[hold.node_id]->resources[name] -= amount;
    const auto is_wanted = [&](const auto& held) {
      return std::ranges::any_of(waiter.bundles, [&](const Request& bundle) {
        return bundle.resources.contains(held.first);
      });
    };
    if (std::ranges::any_of(hold.resources, is_wanted)) relevant.push_back(&hold);
  }
  return relevant;
}

std::string describe(const Snapshot& snapshot, const Hold& hold) {
  const std::string what =
      fmt::format("{} on {}", format_amounts(hold.resources), mention_node(snapshot, hold.node_id));
  if (hold.group != nullptr)
    return fmt::format("{} reserves {}, and nothing is working in it.", mention(*hold.group), what);
  if (hold.task == nullptr)
    return fmt::format("{} holds {}, and has {} for {}.{}", mention(*hold.actor), what,
                       hold.kind == Hold::Kind::IdleActor ? "been idle" : "had no call",
                       time_between(hold.since_ms, snapshot.now_ms), hold.doing);
  return fmt::format("{} holds {}, and waits for work that cannot start.",
                     hold.actor != nullptr ? mention(*hold.actor) : mention(*hold.task), what);
}

void name_holders(const Snapshot& snapshot, const std::vector<const Hold*>& holds, Finding& finding,
                  std::vector<std::string>& kinds) {
  constexpr std::array<std::pair<const char*, const char*>, 4> kWords = {
      {{"idle actor",
        "End the actors that are done with (ray.kill, or drop their handles), or give them fewer "
        "resources."},
       {"uncalled actor",
        "If the actors with no calls have no work in threads of their own, end them."},
       {"unused placement group", "Remove the placement group, or schedule the work into it."},
       {"blocked parent",
        "A parent keeps its resources while it waits: ask for them only in the children."}}};
  for (std::size_t kind = 0; kind < kWords.size(); ++kind) {
    std::map<std::string, std::int64_t> names;
    std::set<const void*> distinct;
    for (const Hold* hold : holds) {
      if (static_cast<std::size_t>(hold->kind) != kind ||
          !distinct.insert(hold->group != nullptr ? static_cast<const void*>(hold->group) : hold)
               .second)
        continue;
      ++names[hold->group != nullptr
                  ? (hold->group->name.empty() ? hold->group->id.substr(0, 8) : hold->group->name)
                  : (hold->actor != nullptr ? hold->actor->class_name : hold->task->name)];
      hold->group != nullptr
          ? finding.add(*hold->group)
          : (hold->actor != nullptr ? finding.add(*hold->actor) : finding.add(*hold->task));
    }
    if (names.empty()) continue;
    kinds.push_back(fmt::format("{} ({})", count_of(std::ssize(distinct), kWords.at(kind).first),
                                names.size() == 1 ? names.begin()->first : most_frequent(names)));
    finding.remedy += fmt::format("{} ", kWords.at(kind).second);
  }
  finding.remedy += "Or add a node.";
  for (const Hold* hold : holds | std::views::take(kHoldersShown))
    finding.evidence.push_back(describe(snapshot, *hold));
}

}  // namespace

Findings resources_held(const Snapshot& snapshot) {
  const std::vector<Waiter> waiting = waiters(snapshot);
  if (waiting.empty()) return {};
  const std::vector<Hold> holds = Holds(snapshot, waiting).find();
  Findings findings;
  for (const std::vector<Waiter>& same : group_waiters(waiting)) {
    const Waiter& first = same.front();
    std::vector<Capacity> capacities = capacities_for(snapshot, first);
    if (first.since_ms > snapshot.tasks_as_of_ms - kStuckAfterMs ||
        !why_unplaceable(first.bundles, first.strategy(), capacities).empty())
      continue;
    const std::vector<const Hold*> relevant = subtract_holds(holds, first, capacities);
    const std::string why = why_unplaceable(first.bundles, first.strategy(), capacities);
    if (why.empty() || relevant.empty()) continue;

    Finding& finding = findings.emplace_back(
        Finding{.severity = snapshot.autoscaler.launching > 0 ? Severity::Info : Severity::Error});
    finding.evidence = {fmt::format("Asks for {}, and has waited {}. Of what is left, {}.",
                                    first.needs(), time_between(first.since_ms, snapshot.now_ms),
                                    why)};
    std::vector<std::string> kinds;
    add_waiters(finding, same);
    name_holders(snapshot, relevant, finding, kinds);
    const bool is_split = why.find("split across") != std::string::npos;
    finding.summary = fmt::format("{} cannot start: the resources are held by {}{}.", mention(same),
                                  join(kinds, " and "),
                                  is_split ? ", and what is left is split across nodes" : "");
  }
  return findings;
}

}  // namespace rayscope
