#include "doctor/evidence/blame.h"

#include <re2/re2.h>

#include "base/text.h"
#include "doctor/evidence/growth_text.h"
#include "model/short_id.h"
#include "model/task.h"
#include "model/task_ids.h"
#include "model/task_outcome.h"
#include "state/health.h"

namespace rayscope {
namespace {

// Processes can end this long before the GCS records the end of their node or job.
constexpr std::int64_t kEndToleranceMs = 1500;
// The GCS takes up to a minute to declare a node dead.
constexpr std::int64_t kNodeDeathDelayMs = 90'000;
constexpr std::int64_t kRetriesWorthAWarning = 3;
constexpr std::string_view kGroupWasRemoved = "ended with a placement group that was removed";

Blame intended(std::string_view reason) {
  return {Cause::Intended, "", reason};
}

std::optional<Blame> blame_node(const Snapshot& snapshot, const std::string& node_id,
                                std::int64_t when_ms) {
  const NodeFact* node = find_fact(snapshot.nodes, node_id);
  if (node == nullptr) return std::nullopt;
  if (node->is_unresponsive()) {
    const bool was_down =
        node->probe == "REFUSED" && when_ms > node->probe_since_ms - kNodeDeathDelayMs;
    return was_down ? std::optional(Blame{Cause::Node, node_id}) : std::nullopt;
  }
  if (node->alive ||
      when_ms < node->end_ms - (died_unexpectedly(*node) ? kNodeDeathDelayMs : 5 * kEndToleranceMs))
    return std::nullopt;
  const bool is_to_blame =
      died_unexpectedly(*node) || node->death_reason == "AUTOSCALER_DRAIN_PREEMPTED";
  return is_to_blame ? Blame{Cause::Node, node_id} : intended("ended with a node that was stopped");
}

std::optional<Blame> blame_job(const Snapshot& snapshot, const std::string& job_id,
                               std::int64_t when_ms) {
  const JobFact* job = snapshot.job(job_id);
  if (job == nullptr || job->is_live() || when_ms < job->end_ms - kEndToleranceMs)
    return std::nullopt;
  if (auto node = blame_node(snapshot, job->node_id, job->end_ms)) return node;
  return vanished_driver(snapshot, *job) != nullptr ? Blame{Cause::Driver, job_id}
                                                    : intended(kWereLeftBehind);
}

Blame blame_worker(const Snapshot& snapshot, const std::string& worker_id,
                   const std::string& node_id, std::int64_t when_ms) {
  const WorkerFact* worker = find_fact(snapshot.dead_workers, worker_id);
  if (worker != nullptr && worker->exit_type == "NODE_OUT_OF_MEMORY")
    return {Cause::Memory, worker->node_id};
  if (auto node = blame_node(snapshot, node_id, when_ms)) return *node;
  if (worker != nullptr) return {Cause::Crash, worker_id};
  return snapshot.exited_workers.contains(worker_id)
             ? intended("ended with a worker that was told to exit")
             : Blame();
}

// The object may have been lost long before it was needed. If it is not known where it was, the
// node that died last is the likely one.
Blame blame_lost_object(const Snapshot& snapshot, const TaskFact& task, const std::string& error) {
  const bool was_on_a_node = error == "ObjectLostError" || error == "OBJECT_LOST" ||
                             error.starts_with("ObjectReconstructionFailed") ||
                             error.starts_with("OBJECT_UNRECONSTRUCTABLE");
  const NodeFact* last_to_die = nullptr;
  for (const auto& [id, node] : snapshot.nodes) {
    if (!was_on_a_node || (!task.object_node_id.empty() && task.object_node_id != id)) continue;
    const std::optional<Blame> blame = blame_node(snapshot, id, task.end_ms);
    if (blame && blame->cause == Cause::Node &&
        (last_to_die == nullptr || last_to_die->end_ms < node.end_ms))
      last_to_die = &node;
  }
  return last_to_die != nullptr ? Blame{Cause::Node, last_to_die->id} : Blame{Cause::Object, error};
}

Blame blame_unknown_node(const Snapshot& snapshot, std::int64_t when_ms) {
  for (const auto& [id, node] : snapshot.nodes) {
    if (auto blame = blame_node(snapshot, id, when_ms)) return *blame;
  }
  return {};
}

// The job that submitted the task. For a call on an actor, it may differ from the actor's job.
std::string job_of_caller(const TaskFact& task) {
  const std::string job_id = job_id_in(task.parent_id);
  return job_id.empty() ? task.job_id : job_id;
}

Blame blame_owner(const Snapshot& snapshot, const TaskFact& task, const std::string& owner_id) {
  if (auto job = blame_job(snapshot, job_of_caller(task), task.end_ms)) return *job;
  if (const WorkerFact* owner = find_ended_worker(snapshot, owner_id)) {
    const auto node = blame_node(snapshot, owner->node_id, owner->end_ms);
    if (node && node->cause == Cause::Node) return *node;
  }
  return {Cause::Owner, owner_id};
}

Blame blame_exception(const Snapshot& snapshot, const TaskFact& task) {
  // Each of Ray's errors that stands for another task's failure, and that failure's error type.
  static const std::map<std::string_view, const char*> kPassedOn = {
      {"TaskCancelledError", "TASK_CANCELLED"},
      {"ActorDiedError", "ACTOR_DIED"},
      {"RayActorError", "ACTOR_DIED"},
      {"ActorUnavailableError", "ACTOR_UNAVAILABLE"},
      {"WorkerCrashedError", "WORKER_DIED"},
      {"NodeDiedError", "NODE_DIED"},
      {"LocalRayletDiedError", "LOCAL_RAYLET_DIED"},
      {"OutOfMemoryError", "OUT_OF_MEMORY"},
      {"OutOfDiskError", "OUT_OF_DISK_ERROR"},
      {"RuntimeEnvSetupError", "RUNTIME_ENV_SETUP_FAILED"},
      {"TaskUnschedulableError", "TASK_UNSCHEDULABLE_ERROR"},
      {"ActorUnschedulableError", "ACTOR_UNSCHEDULABLE_ERROR"}};
  if (task.type == "ACTOR_CREATION_TASK") return {Cause::Constructor, task.actor_id};
  const std::string& error = task.raised.rays_error;
  if (error.empty()) return {Cause::Exception};
  if (const auto first = kPassedOn.find(error); first != kPassedOn.end())
    return {Cause::PassedOn, first->second, "only passed on the error of another task"};
  if (error == "OwnerDiedError") return blame_owner(snapshot, task, task.owner_id);
  const bool lacks_an_object = (error.starts_with("Object") && error != "ObjectStoreFullError" &&
                                error != "ObjectRefStreamEndOfStreamError") ||
                               error == "ReferenceCountingAssertionError";
  return lacks_an_object ? blame_lost_object(snapshot, task, error) : Blame{Cause::Exception};
}

// For a task whose failure was inferred, by the GCS or by rayscope, because its owner was gone and
// could not report it.
Blame blame_orphan(const Snapshot& snapshot, const TaskFact& task) {
  constexpr std::string_view kEndedWithItsOwner =
      "ended with the worker that had submitted the work";
  if (auto job = blame_job(snapshot, job_of_caller(task), task.end_ms)) return *job;
  if (was_left_behind(task.error_type)) return intended(kWereLeftBehind);
  if (task.error_type == "OWNER_DIED") {
    const WorkerFact* owner = find_fact(snapshot.dead_workers, task.owner_id);
    return owner != nullptr ? blame_owner(snapshot, task, owner->id) : intended(kEndedWithItsOwner);
  }
  // Ray sends SIGTERM to the workers of an owner that has died.
  if (task.error_message.find("receives a SIGTERM") != std::string::npos)
    return intended(kEndedWithItsOwner);
  return blame_worker(snapshot, task.worker_id, task.node_id, task.end_ms);
}

Blame blame_actor_call(const Snapshot& snapshot, const TaskFact& task, const ActorFact& actor) {
  if (is_in_crash_loop(snapshot, actor)) return {Cause::CrashLoop, actor.id};
  const bool was_earlier_life = !task.worker_id.empty() && task.worker_id != actor.worker_id;
  if (actor.state != "DEAD" || was_earlier_life)
    return blame_worker(snapshot, task.worker_id, task.node_id, task.end_ms);
  // An actor may end with its owner, but a later call on it is a fault, and is blamed on the owner.
  return actor.death == "OWNER_DIED" ? blame_owner(snapshot, task, actor.owner_id)
                                     : blame_for(snapshot, actor);
}

}  // namespace

bool died_unexpectedly(const NodeFact& node) {
  return !node.alive && !was_drained(node.death_reason);
}

const WorkerFact* vanished_driver(const Snapshot& snapshot, const JobFact& job) {
  const WorkerFact* driver = find_fact(snapshot.dead_workers, driver_worker_id(job.id));
  return driver == nullptr || job.status == "STOPPED" ||
                 blame_node(snapshot, driver->node_id, driver->end_ms)
             ? nullptr
             : driver;
}

std::string uncaught_exception(const JobFact& job) {
  const RaisedException raised = parse_exception(job.log_tail);
  return raised.place.empty() && !raised.is_whole ? "" : raised.line;
}

std::string how_it_ended(const WorkerFact& worker) {
  const CrashOutput output = parse_crash(worker.last_output.value_or(""));
  static const RE2 kExitCode("exit code (-?[0-9]+)");
  std::string code;
  if (!output.signal.empty()) return "crashed with " + output.signal;
  if (RE2::PartialMatch(worker.exit_detail, kExitCode, &code)) return "exited with code " + code;
  if (worker.exit_detail.find("received a SIGTERM") != std::string::npos) return "was sent SIGTERM";
  // Ray uses these two phrases when a worker disappeared and it does not know why.
  if (worker.exit_detail.find("connection error") == std::string::npos &&
      worker.exit_detail.find("unrecoverable failure") == std::string::npos)
    return fmt::format("died ({})", first_sentence(worker.exit_detail));
  return worker.last_output
             ? "ended without a word, as after os._exit, SIGKILL or the kernel's OOM killer"
             : "died";
}

void add_crash(Finding& finding, const Snapshot& snapshot, const WorkerFact& worker) {
  const CrashOutput output = parse_crash(worker.last_output.value_or(""));
  for (const std::string& line : output.lines) finding.evidence.push_back("  " + line);
  if (!worker.last_output) finding.evidence.emplace_back("Its output could not be read.");
  const auto process =
      std::ranges::find(snapshot.ended_processes, std::pair(worker.node_id, worker.pid),
                        [](const ProcessFact& one) { return std::pair(one.node_id, one.pid); });
  if (output.signal.empty() && process != snapshot.ended_processes.end() &&
      process->memory_rise.since_ms != 0)
    finding.evidence.push_back(
        fmt::format("Its memory had grown {}.", describe_memory_rise(*process)));
  finding.add(Subject{"worker", worker.id, std::to_string(worker.pid)});
}

std::vector<const WorkerFact*> crashes_of(const Snapshot& snapshot, const ActorFact& actor) {
  std::vector<const WorkerFact*> crashes;
  for (const std::string& id : actor.workers) {
    const WorkerFact* worker = find_fact(snapshot.dead_workers, id);
    if (worker == nullptr ||
        blame_worker(snapshot, id, worker->node_id, worker->end_ms).cause != Cause::Crash)
      continue;
    if (id != actor.worker_id || actor.death.empty() || actor.death == "WORKER_DIED")
      crashes.push_back(worker);
  }
  return crashes;
}

bool is_in_crash_loop(const Snapshot& snapshot, const ActorFact& actor) {
  if (actor.restarts == 0) return false;
  // If the actor's earlier workers are unknown, the number of restarts decides.
  return crashes_of(snapshot, actor).size() >= 2 ||
         (actor.restarts >= 2 && actor.workers.size() <= 1);
}

Blame blame_for(const Snapshot& snapshot, const ActorFact& actor) {
  if (actor.death == "CONSTRUCTOR") return {Cause::Constructor, actor.id};
  if (actor.death == "RUNTIME_ENV") return {Cause::RuntimeEnv};
  if (actor.death == "UNSCHEDULABLE") {
    return actor.death_message.find("removed") != std::string::npos && !actor.group_id.empty()
               ? intended(kGroupWasRemoved)
               : Blame{Cause::Unschedulable};
  }
  if (actor.death == "OUT_OF_MEMORY") return {Cause::Memory, actor.node_id};
  if (actor.death == "NODE_DIED")
    return blame_node(snapshot, actor.node_id, actor.end_ms).value_or(Blame());
  if (actor.death == "OWNER_DIED") {
    return blame_job(snapshot, actor.job_id, actor.end_ms)
        .value_or(intended("ended with the process that created the actor"));
  }
  if (actor.death == "RAY_KILL") return intended("ended with an actor by ray.kill");
  if (actor.death == "OUT_OF_SCOPE" || actor.death == "REF_DELETED")
    return intended("ended with an actor that went out of scope");
  if (actor.death != "WORKER_DIED") return {};
  if (is_in_crash_loop(snapshot, actor)) return {Cause::CrashLoop, actor.id};
  return blame_worker(snapshot, actor.worker_id, actor.node_id, actor.end_ms);
}

Blame blame_for(const Snapshot& snapshot, const TaskFact& task) {
  const std::string& error = task.error_type;
  if (error == "TASK_EXECUTION_EXCEPTION") return blame_exception(snapshot, task);
  const ActorFact* actor = find_fact(snapshot.actors, task.actor_id);
  if (error == kCancelled) return intended(kWereCancelled);
  if (error.ends_with("PLACEMENT_GROUP_REMOVED")) return intended(kGroupWasRemoved);
  if (error == "INTENTIONAL_ACTOR_EXIT") return intended("ended with an actor by exit_actor");
  // Callers that use get_if_exists may race to create it.
  if (error == "ACTOR_CREATION_FAILED" && task.error_message.starts_with("AlreadyExists"))
    return intended("found that the actor's name was taken");
  if (was_left_behind(error) || is_failed_by_the_gcs(task.error_message) ||
      task.error_message.starts_with("Its worker died") ||
      task.error_message.starts_with(kOrphanedByWorker))
    return blame_orphan(snapshot, task);
  if (actor != nullptr && (error.starts_with("ACTOR_") || error == "WORKER_DIED"))
    return blame_actor_call(snapshot, task, *actor);
  if (error == "OUT_OF_MEMORY") return {Cause::Memory, task.node_id};
  if (error == "OUT_OF_DISK_ERROR") return {Cause::Disk, task.node_id};
  if (error == "RUNTIME_ENV_SETUP_FAILED") return {Cause::RuntimeEnv};
  if (error.ends_with("_UNSCHEDULABLE_ERROR")) return {Cause::Unschedulable};
  if (error == "WORKER_DIED")
    return blame_worker(snapshot, task.worker_id, task.node_id, task.end_ms);
  if (error == "OWNER_DIED") return blame_owner(snapshot, task, task.owner_id);
  if (error.starts_with("OBJECT_")) return blame_lost_object(snapshot, task, error);
  if (error == "NODE_DIED" || error == "LOCAL_RAYLET_DIED") {
    return blame_node(snapshot, task.node_id, task.end_ms)
        .value_or(blame_unknown_node(snapshot, task.end_ms));
  }
  return {};
}

std::int64_t Victims::last_ms() const {
  std::int64_t last = 0;
  for (const TaskFact* task : tasks) last = std::max(last, task->end_ms);
  for (const ActorFact* actor : actors) last = std::max(last, actor->end_ms);
  return last;
}

bool Victims::have_recovered() const {
  return actors.empty() && std::ranges::all_of(tasks, [](const TaskFact* task) {
           return task->retry == Retry::Succeeded ||
                  (task->retry == Retry::UnderWay && task->last_attempt < kRetriesWorthAWarning);
         });
}

std::string Victims::mention() const {
  std::map<std::string, std::int64_t> task_names;
  std::map<std::string, std::int64_t> classes;
  std::set<std::string_view> ids;
  for (const TaskFact* task : tasks) {
    if (task->type != "ACTOR_CREATION_TASK" && ids.insert(task->id).second)
      ++task_names[task->label()];
  }
  for (const ActorFact* actor : actors) ++classes[actor->label()];
  const auto several = [](std::size_t count, const char* noun, const auto& names) {
    const std::string counted = count_of(static_cast<std::int64_t>(count), noun);
    return names.size() == 1 ? fmt::format("{} of {}", counted, names.begin()->first)
                             : fmt::format("{} ({})", counted, most_frequent(names));
  };
  std::vector<std::string> parts;
  if (!actors.empty())
    parts.push_back(actors.size() == 1
                        ? rayscope::mention(*actors[0])
                        : several(actors.size(),
                                  actors[0]->role.kind == Role::Kind::Replica && classes.size() == 1
                                      ? "replica"
                                      : "actor",
                                  classes));
  if (ids.size() > 1) parts.push_back(several(ids.size(), "task", task_names));
  if (ids.size() == 1)
    parts.push_back(rayscope::mention(**std::ranges::find(tasks, *ids.begin(), &TaskFact::id)));
  return parts.empty() && !tasks.empty() ? rayscope::mention(*tasks[0]) : join(parts, " and ");
}

void Victims::add_to(Finding& finding) const {
  for (const ActorFact* actor : actors) finding.add(*actor);
  for (const TaskFact* task : tasks) finding.add(*task);
  finding.weight += std::ssize(tasks) + std::ssize(actors);
}

Severity Victims::severity(Severity severity, const Snapshot& snapshot) const {
  return have_recovered() ? Severity::Info
                          : downgrade_if_old(severity, snapshot, last_ms(), job_id());
}

std::map<std::string, Victims> victims_of(const Snapshot& snapshot, Cause cause,
                                          const VictimKey& key) {
  std::map<std::string, Victims> groups;
  std::map<std::string, Victims*> of_actor;
  for (const auto& [id, actor] : snapshot.actors) {
    const Blame blame = blame_for(snapshot, actor);
    if (blame.cause == cause)
      (of_actor[id] = &groups[key(blame.culprit, actor.job_id, actor.death_message)])
          ->actors.push_back(&actor);
  }
  for (const TaskFact& task : snapshot.failed) {
    const Blame blame = blame_for(snapshot, task);
    if (blame.cause != cause) continue;
    // Calls on a dead actor join that actor's group, whatever their own messages say.
    const auto actor = of_actor.find(task.actor_id);
    (actor != of_actor.end() ? *actor->second
                             : groups[key(blame.culprit, task.job_id, task.error_message)])
        .tasks.push_back(&task);
  }
  return groups;
}

std::map<std::string, Victims> victims_by_culprit(const Snapshot& snapshot, Cause cause) {
  return victims_of(snapshot, cause,
                    [](const std::string& culprit, const auto&, const auto&) { return culprit; });
}

}  // namespace rayscope
