#include <ranges>

#include "base/text.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/evidence/lost_objects.h"
#include "doctor/evidence/placement.h"
#include "doctor/explain.h"

namespace rayscope {
namespace {

constexpr std::size_t kShown = 6;

std::string since(const Snapshot& snapshot, std::int64_t time_ms) {
  return time_between(time_ms, snapshot.now_ms);
}

void name_holders(const Snapshot& snapshot, const std::vector<Request>& bundles,
                  const std::string& group_id, Explanation& out) {
  const auto is_wanted = [&](const auto& held) {
    return std::ranges::any_of(
        bundles, [&](const Request& bundle) { return bundle.resources.contains(held.first); });
  };
  std::map<std::string, std::int64_t> counts;
  for (const Holder& holder : snapshot.usage.holders) {
    if (holder.placement_group_id == group_id && std::ranges::any_of(holder.resources, is_wanted)) {
      ++counts[fmt::format("{} {}, {}", holder.actor_id.empty() ? "task" : "actor", holder.name,
                           format_amounts(holder.resources))];
    }
  }
  for (const auto& [who, count] : counts | std::views::take(kShown))
    out.details.push_back(fmt::format("Held by {} * {}", who, count));
  for (const Reservation& group :
       snapshot.usage.reservations | std::views::take(group_id.empty() ? kShown : 0)) {
    const GroupFact* fact = find_fact(snapshot.groups, group.id);
    if (fact != nullptr && std::ranges::any_of(group.resources, is_wanted))
      out.details.push_back("Reserved by " + mention(*fact));
  }
}

std::vector<Capacity> free_capacities(const Snapshot& snapshot, const std::string& group_id) {
  std::vector<Capacity> capacities;
  if (const auto group = std::ranges::find(snapshot.usage.reservations, group_id, &Reservation::id);
      group != snapshot.usage.reservations.end()) {
    for (const auto& [name, use] : group->resources)
      (capacities.empty() ? capacities.emplace_back() : capacities[0]).resources[name] = use.idle;
    return capacities;
  }
  for (const NodeUse& node : snapshot.usage.nodes) {
    const NodeFact* fact = find_fact(snapshot.nodes, node.id);
    if (fact == nullptr) continue;
    Capacity& capacity = capacities.emplace_back(node.id, fact->total, &fact->labels);
    for (const auto& [name, use] : node.resources) capacity.resources[name] = use.free();
  }
  return capacities;
}

std::string why_not_placed(const Snapshot& snapshot, const Waiter& waiter, Explanation& out) {
  if (const GroupFact* group = find_fact(snapshot.groups, waiter.inside_group);
      group != nullptr && group->state != "CREATED") {
    return fmt::format("It waits for {}. {}", mention(*group),
                       explain_group(snapshot, *group).reason);
  }
  if (const std::string why =
          why_unplaceable(waiter.bundles, waiter.strategy(), node_capacities(snapshot));
      !why.empty()) {
    return fmt::format("It asks for {}, and {}.", waiter.needs(), why);
  }
  // Resources are taken before the worker starts, so what waits for its environment looks starved.
  const std::string& runtime_env = waiter.actor != nullptr
                                       ? waiter.actor->runtime_env
                                       : (waiter.task != nullptr ? waiter.task->runtime_env : "");
  if (const auto node = snapshot.unready_runtime_envs.find(runtime_env);
      node != snapshot.unready_runtime_envs.end()) {
    return fmt::format("It waits for its runtime environment, which is being set up on {}.",
                       mention_node(snapshot, node->second));
  }
  if (!why_unplaceable(waiter.bundles, waiter.strategy(),
                       free_capacities(snapshot, waiter.inside_group))
           .empty()) {
    name_holders(snapshot, waiter.bundles, waiter.inside_group, out);
    if (!out.details.empty())
      return fmt::format("It waits for {}, which no node has free.", waiter.needs());
  }
  if (waiter.group != nullptr) return "The resources are free, and the GCS is about to place it.";
  return runtime_env.size() > 2 ? "The resources are there. It waits for its runtime environment "
                                  "to be set up, and a worker to start in it."
                                : "The resources are there. It waits for a worker to start.";
}

std::string why_it_failed(const Snapshot& snapshot, const Blame& blame,
                          const std::string& message) {
  switch (blame.cause) {
    case Cause::Node:
      return fmt::format("It was lost with {}.", mention_node(snapshot, blame.culprit));
    case Cause::Driver:
      return "Its job's driver crashed or was killed.";
    case Cause::Memory:
      return fmt::format("Ray killed it because {} ran out of memory.",
                         mention_node(snapshot, blame.culprit));
    case Cause::RuntimeEnv:
      return "Its runtime environment could not be set up: " + installer_complaint(message);
    case Cause::Constructor: {
      const ActorFact* actor = find_fact(snapshot.actors, blame.culprit);
      return "The actor's constructor raised " +
             parse_exception(
                 actor != nullptr && !actor->death_message.empty() ? actor->death_message : message)
                 .described();
    }
    case Cause::Owner:
      return fmt::format("It needed what ended with its owner: {}, which {}.",
                         mention_owner(snapshot, blame.culprit),
                         how_owner_ended(snapshot, blame.culprit));
    case Cause::Exception:
    case Cause::PassedOn:
    case Cause::Object: {
      const RaisedException raised = parse_exception(message);
      if (!raised.place.empty())
        return fmt::format("It raised, at {}, {}", raised.place, raised.described());
      return blame.cause == Cause::Object && raised.line.empty()
                 ? "An object that it needed could not be had."
                 : "It raised " + raised.described();
    }
    case Cause::CrashLoop:
    case Cause::Crash:
      return "Its worker crashed.";
    default:
      break;
  }
  return message.empty() ? "It was cancelled, or ended on purpose." : first_sentence(message) + ".";
}

std::vector<const TaskFact*> running_on(const Snapshot& snapshot, const std::string& actor_id) {
  std::vector<const TaskFact*> tasks;
  for (const TaskFact& task : snapshot.running) {
    if (task.actor_id == actor_id) tasks.push_back(&task);
  }
  return tasks;
}

std::int64_t queued_on(const Snapshot& snapshot, const std::string& actor_id,
                       std::int64_t before_ms) {
  std::int64_t count = 0;
  for (const TaskFact& task : snapshot.waiting)
    count += task.actor_id == actor_id && task.type == "ACTOR_TASK" && task.created_ms < before_ms
                 ? task.count
                 : 0;
  return count;
}

std::string why_call_waits(const Snapshot& snapshot, const TaskFact& task, const ActorFact& actor,
                           Explanation& out) {
  if (actor.state != "ALIVE") {
    Explanation of_actor = explain_actor(snapshot, actor);
    out.details = std::move(of_actor.details);
    return fmt::format("It waits for {}, which is {}. {}", mention(actor), actor.state,
                       of_actor.reason);
  }
  const auto ahead = running_on(snapshot, actor.id);
  for (const TaskFact* other : ahead | std::views::take(kShown))
    out.details.push_back(fmt::format("Behind {}, which has run for {}.", mention(*other),
                                      since(snapshot, other->start_ms)));
  if (ahead.empty())
    return task.state == "PENDING_ACTOR_TASK_ARGS_FETCH"
               ? "Its actor is fetching its arguments."
               : fmt::format(
                     "It is on its way to {}, or behind an earlier call whose arguments are not "
                     "ready.",
                     mention(actor));
  return fmt::format("It is queued behind other calls on {}, which has {} waiting.", mention(actor),
                     count_of(queued_on(snapshot, actor.id, snapshot.now_ms + 1), "call"));
}

// Ray does not say which objects a task needs. They mostly come from its earlier siblings.
std::string why_arguments_are_missing(const Snapshot& snapshot, const TaskFact& task,
                                      Explanation& out) {
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& other : *tasks) {
      if (other.parent_id != task.parent_id || other.id == task.id ||
          other.created_ms > task.created_ms || other.state == task.state ||
          out.details.size() == kShown)
        continue;
      out.details.push_back(
          fmt::format("They may come from {}, which was submitted before it and is {}.",
                      mention(other), other.state));
    }
  }
  return "It waits for its arguments, which other tasks have yet to produce.";
}

std::string why_it_runs(const Snapshot& snapshot, const TaskFact& task, Explanation& out) {
  std::map<std::string, std::int64_t> children;
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& other : *tasks) {
      if (other.parent_id == task.id)
        children[fmt::format("{} ({})", other.name, other.state)] += other.count;
    }
  }
  if (!children.empty())
    out.details.push_back("It may be waiting for its children: " + most_frequent(children));
  return fmt::format("It has run for {}{}.", since(snapshot, task.start_ms),
                     task.node_id.empty() ? "" : " on " + mention_node(snapshot, task.node_id));
}

std::string reason_for(const Snapshot& snapshot, const TaskFact& task, Explanation& out) {
  const ActorFact* actor = find_fact(snapshot.actors, task.actor_id);
  if (task.state == "FINISHED")
    return fmt::format("It finished {}{}.", how_long_ago(snapshot, task.end_ms),
                       task.attempt > 0 ? fmt::format(", at attempt {}", task.attempt) : "");
  if (task.state == "FAILED")
    return why_it_failed(snapshot, blame_for(snapshot, task), task.error_message);
  if (task.state.starts_with("RUNNING")) return why_it_runs(snapshot, task, out);
  if (actor != nullptr && task.type == "ACTOR_CREATION_TASK") {
    Explanation of_actor = explain_actor(snapshot, *actor);
    out.details = std::move(of_actor.details);
    return of_actor.reason;
  }
  if (actor != nullptr && (actor->state != "ALIVE" || task.state != "PENDING_ARGS_AVAIL"))
    return why_call_waits(snapshot, task, *actor, out);
  if (task.state == "PENDING_ARGS_AVAIL") return why_arguments_are_missing(snapshot, task, out);
  if (task.state == "PENDING_NODE_ASSIGNMENT")
    return why_not_placed(
        snapshot, {.task = &task, .bundles = {task.request}, .inside_group = task.group_id}, out);
  if (task.state == "PENDING_OBJ_STORE_MEM_AVAIL")
    return "It waits for room in the object store for its arguments.";
  return fmt::format("It has a worker on {}, which is fetching its arguments or has yet to report.",
                     mention_node(snapshot, task.node_id));
}

std::string reason_for(const Snapshot& snapshot, const ActorFact& actor, Explanation& out) {
  const auto running = running_on(snapshot, actor.id);
  const LibraryFact* thing = thing_of(snapshot, actor);
  if (thing != nullptr) out.details.push_back(describe_status(snapshot, *thing));
  // A library ends each of its actors by ray.kill, whatever became of it.
  if (actor.death == "RAY_KILL" && actor.role.kind != Role::Kind::None) {
    if (thing == nullptr || !thing->has("error")) return "Its library ended it.";
    return fmt::format("It was {}, which failed: {}", mention(*thing), describe_error(*thing));
  }
  if (actor.state == "ALIVE" && reports_no_calls(actor))
    return fmt::format("It is {}, on {}.",
                       actor.role.title.empty() ? "a rank of Ray Train" : actor.role.title,
                       mention_node(snapshot, actor.node_id));
  if (actor.state == "DEAD") {
    constexpr std::array<std::pair<std::string_view, const char*>, 4> kOnPurpose = {
        {{"RAY_KILL", "It was ended by ray.kill."},
         {"OUT_OF_SCOPE", "Its handles went out of scope."},
         {"REF_DELETED", "Its handles went out of scope."},
         {"OWNER_DIED", "The process that created it ended."}}};
    for (const auto& [death, words] : kOnPurpose) {
      if (actor.death == death) return words;
    }
    return why_it_failed(snapshot, blame_for(snapshot, actor), actor.death_message);
  }
  if (actor.state == "DEPENDENCIES_UNREADY")
    return "It waits for its constructor's arguments, which other tasks have yet to produce.";
  if (actor.state != "ALIVE") {
    if (!running.empty() && running[0]->type == "ACTOR_CREATION_TASK")
      return fmt::format("Its constructor is still running, after {}.",
                         since(snapshot, running[0]->start_ms));
    if (std::ranges::count(snapshot.usage.holders, actor.id, &Holder::actor_id) > 0)
      return "Its constructor is still running.";
    return (actor.state == "RESTARTING" ? "Its worker died, and it is being restarted. " : "") +
           why_not_placed(
               snapshot,
               {.actor = &actor, .bundles = {actor.request}, .inside_group = actor.group_id}, out);
  }
  for (const TaskFact* task : running | std::views::take(kShown))
    out.details.push_back(
        fmt::format("Running {} for {}.", mention(*task), since(snapshot, task->start_ms)));
  if (actor.restarts > 0)
    out.details.push_back(fmt::format("It has restarted {}.", count_of(actor.restarts, "time")));
  const std::string where = mention_node(snapshot, actor.node_id);
  return running.empty()
             ? fmt::format("It is on {}, and no call of it is reported to run.", where)
             : fmt::format("It is busy on {}, with {} waiting.", where,
                           count_of(queued_on(snapshot, actor.id, snapshot.now_ms + 1), "call"));
}

}  // namespace

Explanation explain_task(const Snapshot& snapshot, const TaskFact& task) {
  Explanation out{{"task", task.id, task.name}, task.state};
  out.reason = reason_for(snapshot, task, out);
  return out;
}

Explanation explain_actor(const Snapshot& snapshot, const ActorFact& actor) {
  Explanation out{{"actor", actor.id, actor.name.empty() ? actor.class_name : actor.name},
                  actor.state};
  out.reason = reason_for(snapshot, actor, out);
  return out;
}

Explanation explain_group(const Snapshot& snapshot, const GroupFact& group) {
  Explanation out{{"placement_group", group.id, group.name},
                  group.state,
                  "It was removed, or its creator ended."};
  if (!group.unplaced.empty()) {
    out.reason = why_not_placed(snapshot, {.group = &group, .bundles = group.unplaced}, out);
  } else if (group.state != "REMOVED") {
    out.reason = fmt::format(
        "Its bundles are placed, and {} in it.",
        count_of(std::ranges::count(snapshot.usage.holders, group.id, &Holder::placement_group_id),
                 "worker"));
    for (const auto& [node_id, resources] : group.placed | std::views::take(kShown))
      out.details.push_back(
          fmt::format("{} on {}", format_amounts(resources), mention_node(snapshot, node_id)));
  }
  return out;
}

Explanation explain_job(const Snapshot& snapshot, const JobFact& job) {
  Explanation out{{"job", job.name(), job.entrypoint}, job.status};
  const TaskTally tally = snapshot.tally(job);
  out.details.push_back(fmt::format("Its tasks: {} finished, {} failed, {} unfinished.",
                                    tally.finished, tally.failed, tally.live));
  if (tally.retried + tally.cancelled + tally.left_behind > 0) {
    out.details.push_back(fmt::format("Besides those: {} retried, {} cancelled, {} left behind.",
                                      tally.retried, tally.cancelled, tally.left_behind));
  }
  if (job.status == "RUNNING") {
    out.reason = fmt::format("Its driver has run for {}.", since(snapshot, job.start_ms));
    for (const TaskFact& task : snapshot.waiting) {
      if (task.job_id == job.id && out.details.size() < kShown)
        out.details.push_back(fmt::format("{} of {}: {}", count_of(task.count, "task"), task.name,
                                          explain_task(snapshot, task).reason));
    }
  } else if (const std::string raised = uncaught_exception(job); !raised.empty()) {
    out.reason = "Its driver raised " + raised;
  } else if (vanished_driver(snapshot, job) != nullptr && job.submission_id.empty()) {
    out.reason = "Its driver was killed or crashed.";
  } else {
    out.reason = job.message.empty()
                     ? fmt::format("Its driver exited {}.", how_long_ago(snapshot, job.end_ms))
                     : first_sentence(job.message);
  }
  return out;
}

Explanation explain_node(const Snapshot& snapshot, const NodeFact& node) {
  Explanation out{{"node", node.id, node.ip}, node.alive ? "ALIVE" : "DEAD"};
  if (!node.alive) {
    out.reason =
        fmt::format("{} {}. {}", died_unexpectedly(node) ? "It died" : "It was stopped on purpose",
                    how_long_ago(snapshot, node.end_ms), node.message);
  } else {
    out.reason = node.is_unresponsive()
                     ? fmt::format("The GCS holds it for alive, but {}.", node.probe_detail)
                     : fmt::format("It joined {}, and its raylet answers.",
                                   how_long_ago(snapshot, node.start_ms));
  }
  for (const Holder& holder : snapshot.usage.holders) {
    if (holder.node_id == node.id && out.details.size() < kShown)
      out.details.push_back(
          fmt::format("{} holds {}", holder.name, format_amounts(holder.resources)));
  }
  return out;
}

}  // namespace rayscope
