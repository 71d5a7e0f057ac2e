#include "doctor/evidence/holds.h"

#include <ranges>

#include "doctor/evidence/activity.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kHoldersShown = 8;
// During an update, a new replica may wait for an old one to finish its requests.
constexpr std::int64_t kPatienceWithReplicaMs = 30'000;

class Holds {
 public:
  Holds(const Snapshot& snapshot, const std::vector<Waiter>& waiting)
      : snapshot_(snapshot),
        workers_(workers_in(snapshot)),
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
    for (const auto& [id, actor] : snapshot_.actors) {
      if (actor.role.trains() && actor.state != "DEAD") busy_groups.insert(actor.group_id);
    }
    add_groups_that_await_data(holds);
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
  void add_groups_that_await_data(std::vector<Hold>& holds) const {
    std::map<std::string, const WorkerView*> awaiting;
    for (const auto& [key, worker] : workers_) {
      if (worker.actor != nullptr && worker.actor->role.trains() && waits_for_data(worker))
        awaiting.emplace(worker.actor->group_id, &worker);
    }
    for (const auto& [id, worker] : awaiting) {
      const GroupFact* group = find_fact(snapshot_.groups, id);
      if (group == nullptr) continue;
      for (const auto& [node_id, resources] : group->placed)
        holds.push_back({.kind = Hold::Kind::AwaitsData,
                         .node_id = node_id,
                         .resources = resources,
                         .actor = worker->actor,
                         .group = group,
                         .doing = describe_work(*worker, worker->thread())});
    }
  }

  // A pool lets go of its actors when its dataset ends, which one that makes progress will.
  bool serves_a_moving_dataset(const ActorFact& actor) const {
    return std::ranges::any_of(snapshot_.libraries.datasets, [&](const LibraryFact& dataset) {
      return std::ranges::count(actor.role.subjects, dataset.id(), &Subject::id) > 0 &&
             stalled_for_ms(snapshot_, dataset) < kStandsStillMs;
    });
  }

  void mark_ancestors(std::string id) {
    while (by_id_.contains(id) && blocked_.insert(id).second) id = by_id_[id]->parent_id;
  }

  std::optional<Hold> of_actor(const Holder& holder) {
    const ActorFact* actor = find_fact(snapshot_.actors, holder.actor_id);
    if (actor == nullptr) return std::nullopt;
    Hold hold{Hold::Kind::IdleActor, holder.node_id, holder.placement_group_id, holder.resources,
              actor};
    const auto& calls = calls_[actor->id];
    if (actor->role.trains()) return std::nullopt;
    if (actor->role.kind == Role::Kind::Replica) {
      hold.kind = Hold::Kind::Replica;
      return hold;
    }
    if (actor->role.kind == Role::Kind::Operator) {
      hold.kind = Hold::Kind::IdlePool;
      hold.since_ms = std::max(actor->last_call_ms, actor->start_ms);
      const bool is_idle = calls.empty() && actor->state == "ALIVE" &&
                           hold.since_ms < snapshot_.tasks_as_of_ms - kStandsStillMs;
      return is_idle && !serves_a_moving_dataset(*actor) ? std::optional(hold) : std::nullopt;
    }
    if (calls.empty()) {
      hold.since_ms = std::max(actor->last_call_ms, actor->start_ms);
      const WorkerView* worker = worker_of(workers_, *actor);
      const Activity activity = activity_between_calls(worker);
      if (actor->state != "ALIVE" || hold.since_ms >= stuck_before_ms_ ||
          activity == Activity::Busy || activity == Activity::Unsettled)
        return std::nullopt;
      if (actor->hides_its_calls &&
          (activity != Activity::Idle || !was_idle_at_every_look(*worker, kStuckAfterMs)))
        return std::nullopt;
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
  const WorkerViews& workers_;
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
std::vector<Hold> subtract_holds(const std::vector<Hold>& holds, const Waiter& waiter,
                                 std::vector<Capacity>& capacities) {
  std::map<std::string, Capacity*> by_node;
  for (Capacity& capacity : capacities) {
    if (std::ranges::any_of(waiter.bundles,
                            [&](const Request& bundle) { return fits(bundle, capacity); }))
      by_node[capacity.node_id] = &capacity;
  }
  std::vector<Hold> relevant;
  for (const Hold& hold : holds) {
    const bool is_inside = !waiter.inside_group.empty();
    if (hold.group_id != waiter.inside_group || (is_inside && hold.group != nullptr) ||
        !by_node.contains(hold.node_id))
      continue;
    if (hold.group != nullptr && hold.group == waiter.group) continue;
    // To all other work, a trial that waits for its rows is one that is under way.
    if (hold.kind == Hold::Kind::AwaitsData && waiter.role().kind != Role::Kind::Operator) continue;
    for (const auto& [name, amount] : hold.resources)
      by_node[hold.node_id]->resources[name] -= amount;
    const auto is_wanted = [&](const auto& held) {
      return std::ranges::any_of(waiter.bundles, [&](const Request& bundle) {
        return bundle.resources.contains(held.first);
      });
    };
    if (std::ranges::any_of(hold.resources, is_wanted)) relevant.push_back(hold);
  }
  // If one resource has run out everywhere, the holders of the others are not in the way.
  std::set<std::string> exhausted;
  for (const auto& [name, amount] : waiter.bundles.front().resources) {
    if (std::ranges::none_of(capacities, std::bind_front(fits, Request{{{name, amount}}})))
      exhausted.insert(name);
  }
  std::erase_if(relevant, [&](const Hold& hold) {
    return !exhausted.empty() && std::ranges::none_of(exhausted, [&](const std::string& name) {
      return hold.resources.contains(name);
    });
  });
  return relevant;
}

std::string describe(const Snapshot& snapshot, const Hold& hold) {
  const std::string what =
      fmt::format("{} on {}", format_amounts(hold.resources), mention_node(snapshot, hold.node_id));
  if (hold.kind == Hold::Kind::AwaitsData)
    return fmt::format("{} reserves {}. {}", mention(*hold.actor), what, hold.doing);
  if (hold.kind == Hold::Kind::Replica)
    return fmt::format("{} holds {}, for as long as it is deployed.", mention(*hold.actor), what);
  if (hold.group != nullptr)
    return fmt::format("{} reserves {}, and nothing is working in it.", mention(*hold.group), what);
  if (hold.task == nullptr)
    return fmt::format("{} holds {}, and has {} for {}.{}", mention(*hold.actor), what,
                       hold.kind == Hold::Kind::IdleActor ? "been idle" : "had no call",
                       time_between(hold.since_ms, snapshot.now_ms), hold.doing);
  return fmt::format("{} holds {}, and waits for work that cannot start.",
                     hold.actor != nullptr ? mention(*hold.actor) : mention(*hold.task), what);
}

}  // namespace

const Hold* Starvation::hold_that_awaits_it() const {
  const auto found = std::ranges::find_if(holds, [&](const Hold& hold) {
    return hold.kind == Hold::Kind::AwaitsData ||
           (hold.kind == Hold::Kind::IdlePool && hold.actor->job_id == waiters[0].job_id());
  });
  return waiters[0].role().kind == Role::Kind::Operator && found != holds.end() ? &*found : nullptr;
}

std::vector<Starvation> starvations(const Snapshot& snapshot) {
  const std::vector<Waiter> waiting = waiters(snapshot);
  if (waiting.empty()) return {};
  const std::vector<Hold> holds = Holds(snapshot, waiting).find();
  std::vector<Starvation> found;
  for (std::vector<Waiter>& same : group_waiters(waiting)) {
    const Waiter& first = same.front();
    const std::int64_t patience_ms =
        first.role().kind == Role::Kind::Replica ? kPatienceWithReplicaMs : kStuckAfterMs;
    std::vector<Capacity> capacities = capacities_for(snapshot, first);
    if (first.since_ms > snapshot.tasks_as_of_ms - patience_ms ||
        !why_unplaceable(first.bundles, first.strategy(), capacities).empty())
      continue;
    std::vector<Hold> relevant = subtract_holds(holds, first, capacities);
    std::string why = why_unplaceable(first.bundles, first.strategy(), capacities);
    if (!why.empty() && !relevant.empty())
      found.push_back({std::move(same), std::move(relevant), std::move(why)});
  }
  return found;
}

Finding begin_finding(const Snapshot& snapshot, const Starvation& starvation) {
  const Waiter& first = starvation.waiters.front();
  Finding finding{.severity = snapshot.autoscaler.launching > 0 ? Severity::Info : Severity::Error,
                  .evidence = {fmt::format(
                      "Asks for {}, and has waited {}. Of what is left, {}.", first.needs(),
                      time_between(first.since_ms, snapshot.now_ms), starvation.why)}};
  add_waiters(finding, starvation.waiters);
  for (const Hold& hold : starvation.holds) {
    if (hold.actor != nullptr) {
      finding.add(*hold.actor);
    } else {
      hold.group != nullptr ? finding.add(*hold.group) : finding.add(*hold.task);
    }
  }
  for (const Hold& hold : starvation.holds | std::views::take(kHoldersShown))
    finding.evidence.push_back(describe(snapshot, hold));
  return finding;
}

}  // namespace rayscope
