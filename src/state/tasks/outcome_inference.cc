#include "state/tasks/outcome_inference.h"

#include "base/clock.h"
#include "base/format.h"
#include "model/short_id.h"
#include "model/task_ids.h"
#include "model/task_outcome.h"
#include "store/tasks/unreported_tasks.h"

namespace rayscope {
namespace {

// Ray stops the workers of an ended job or a dead owner before the GCS has recorded that end. So
// deaths that are this close together count as one event, whatever their order.
constexpr std::int64_t kSimultaneousMs = 1000;
// A driver's row says how it exited. After this time even a large table of workers has been read
// again, so a row that is still missing will not come.
constexpr std::int64_t kTimeToListAWorkerMs = 60'000;
constexpr int kMaxAncestors = 100;

bool is_driver(const std::string& task_id) {
  return task_id == driver_task_id(job_id_in(task_id));
}

bool has_left_its_owner(const Record& task) {
  const std::string state = task.text("last_state");
  return state != "PENDING_ARGS_AVAIL" && state != "PENDING_NODE_ASSIGNMENT";
}

}  // namespace

const std::vector<std::string_view> OutcomeInference::kColumns = {
    "job_id", "node_id", "worker_id", "parent_task_id", "actor_id", "type", "last_state"};

OutcomeInference::OutcomeInference(Reader& reader, bool only_jobs)
    : reader_(reader), only_jobs_(only_jobs) {
  for (const Record& node : records(reader, with_liveness(Resource::Nodes, false),
                                    {"node_id", "end_time_ms", "state_message"})) {
    dead_nodes_[node.text("node_id")] = {
        node.integer("end_time_ms"), "NODE_DIED",
        fmt::format("Its node died. {}", node.text("state_message"))};
  }
  for (const Record& actor : records(
           reader, with_liveness(Resource::Actors, true).where("is_detached", Operator::Equal, 1),
           {"actor_id", "job_id"})) {
    detached_.insert({actor.text("actor_id"), actor.text("job_id")});
  }
  for (std::string& job_id : jobs_without_tail(reader))
    jobs_without_tail_.insert(std::move(job_id));
}

std::optional<InferredOutcome> OutcomeInference::infer(const Record& task) {
  const std::string type = task.text("type");
  if (type == "DRIVER_TASK") return end_of_job(task.text("job_id"));

  // A call belongs to the job that made its actor, but ends with the job of its caller.
  const std::string parent_id = task.text("parent_task_id");
  const std::string job_id = parent_id.empty() ? task.text("job_id") : job_id_in(parent_id);
  const std::optional<Death> owner = death_of_owner(parent_id);
  // What a detached actor submits outlives the job.
  const bool outlives_job = detached_.contains(job_id) && !is_driver(parent_id) && !owner;
  std::optional<InferredOutcome> orphaned = outlives_job ? std::nullopt : end_of_job(job_id);
  if (owner && !only_jobs_ &&
      (!orphaned || owner->outcome.time_ms < orphaned->time_ms - kSimultaneousMs)) {
    orphaned = {owner->outcome.time_ms, "OWNER_DIED",
                fmt::format("{}, {}, died, so its end was never reported.", kOrphanedByWorker,
                            owner->worker_id)};
  }

  // The death of the worker or node that the task was sent to.
  std::optional<InferredOutcome> executor =
      only_jobs_ ? std::nullopt : death_of_worker(task.text("worker_id"));
  if (const auto node = dead_nodes_.find(task.text("node_id"));
      node != dead_nodes_.end() && !executor && !only_jobs_) {
    executor = node->second;
  }
  const std::string actor_id = task.text("actor_id");
  // The GCS creates a detached actor whatever becomes of the process that asked for it.
  const bool creates_detached_actor = type == "ACTOR_CREATION_TASK" && detached_.contains(actor_id);
  if (!orphaned) return creates_detached_actor ? std::nullopt : executor;
  if (creates_detached_actor || (type == "ACTOR_TASK" && !executor && has_left_its_owner(task) &&
                                 actor_keeps_running(actor_id)))
    return InferredOutcome{.time_ms = orphaned->time_ms,
                           .kind = InferredOutcome::Kind::MayStillRun};
  if (!executor) return orphaned;
  // Both its owner and its worker are gone. Whichever went first is the cause.
  const bool node_took_both =
      executor->error_type == "NODE_DIED" && orphaned->error_type == "OWNER_DIED";
  if (executor->time_ms < orphaned->time_ms + (node_took_both ? kSimultaneousMs : -kSimultaneousMs))
    return executor;
  if (type == "ACTOR_TASK") orphaned->time_ms = std::max(orphaned->time_ms, executor->time_ms);
  return orphaned;
}

std::optional<InferredOutcome> OutcomeInference::end_of_job(const std::string& job_id) {
  const auto [known, is_new] = jobs_.try_emplace(job_id);
  if (is_new && !job_id.empty()) known->second = find_end_of_job(job_id);
  return known->second;
}

Records OutcomeInference::by_id(Resource resource, std::string_view column, const std::string& id,
                                const std::vector<std::string_view>& names) {
  return id.empty()
             ? Records()
             : records(reader_, Selection{&spec_of(resource)}.where(column, Operator::Equal, id),
                       names);
}

std::optional<InferredOutcome> OutcomeInference::find_end_of_job(const std::string& job_id) {
  InferredOutcome left_behind{0, std::string(kJobEnded),
                              "Its job's driver exited before it had ended."};
  // A driver's own end is the last event that it sends. If that is missing, others may be too.
  bool lacks_tail = jobs_without_tail_.contains(job_id);
  for (const Record& task :
       by_id(Resource::Tasks, "task_id", driver_task_id(job_id), {"last_state", "end_time_ms"})) {
    left_behind.time_ms = task.integer("end_time_ms");
    if (task.text("last_state") == "FINISHED") return left_behind;
    lacks_tail = true;
  }
  const Records job = by_id(Resource::Drivers, "job_id", job_id, {"end_time_ms"});
  if (job.empty() || !job[0].has("end_time_ms")) return std::nullopt;
  const std::int64_t end_ms = left_behind.time_ms = job[0].integer("end_time_ms");
  const Records driver =
      by_id(Resource::Workers, "worker_id", driver_worker_id(job_id), {"is_alive", "exit_type"});
  if (driver.empty() ? end_ms > unix_ms() - kTimeToListAWorkerMs : driver[0].flag("is_alive"))
    return std::nullopt;
  if (!driver.empty() && !driver[0].text("exit_type").starts_with("INTENDED"))
    return InferredOutcome{end_ms, std::string(kDriverDied),
                           "Its job's driver crashed or was killed."};
  return lacks_tail ? InferredOutcome{.time_ms = end_ms, .kind = InferredOutcome::Kind::Unknown}
                    : left_behind;
}

std::optional<InferredOutcome> OutcomeInference::death_of_worker(const std::string& id) {
  for (const Record& worker : by_id(Resource::Workers, "worker_id", id,
                                    {"is_alive", "node_id", "end_time_ms", "exit_detail"})) {
    if (const auto node = dead_nodes_.find(worker.text("node_id"));
        node != dead_nodes_.end() &&
        (worker.flag("is_alive") ||
         node->second.time_ms <= worker.integer("end_time_ms") + kSimultaneousMs)) {
      return node->second;
    }
    if (!worker.flag("is_alive"))
      return InferredOutcome{worker.integer("end_time_ms"), "WORKER_DIED",
                             "Its worker died. " + worker.text("exit_detail")};
  }
  return std::nullopt;
}

// The owner is the worker that ran the parent. Ray stops the workers that a dead owner had leased,
// so if an ancestor's worker died at the same time, that death is returned as the cause.
// NOLINTNEXTLINE(misc-no-recursion): bounded by kMaxAncestors
std::optional<OutcomeInference::Death> OutcomeInference::death_of_owner(
    const std::string& parent_id, int depth) {
  if (is_driver(parent_id) || depth == kMaxAncestors) return std::nullopt;
  if (const auto known = owners_.find(parent_id); known != owners_.end()) return known->second;
  Records parents = by_id(Resource::Tasks, "task_id", parent_id, {"worker_id", "parent_task_id"});
  const std::string actor_id = actor_id_in(parent_id);
  // A parent that Ray has evicted, or a constructor that has not returned, names no worker.
  if (parents.empty() || !parents.back().has("worker_id"))
    parents = by_id(Resource::Actors, "actor_id", actor_id, {"worker_id"});
  // A child does not say which attempt of its parent submitted it. So its owner is known to be dead
  // only if the workers of all attempts are.
  std::optional<Death> death;
  for (const Record& parent : parents) {
    const std::optional<InferredOutcome> outcome = death_of_worker(parent.text("worker_id"));
    death = outcome ? std::optional(Death{*outcome, parent.text("worker_id")}) : std::nullopt;
    if (!death) break;
  }
  if (death && actor_id.empty()) {
    const auto above = death_of_owner(parents.back().text("parent_task_id"), depth + 1);
    if (above && std::abs(above->outcome.time_ms - death->outcome.time_ms) <= kSimultaneousMs)
      death = above;
  }
  return owners_[parent_id] = death;
}

bool OutcomeInference::actor_keeps_running(const std::string& actor_id) {
  const std::string job_id = job_id_in(constructor_task_id(actor_id));
  if (!detached_.contains(job_id) && end_of_job(job_id)) return false;
  const Records actor = by_id(Resource::Actors, "actor_id", actor_id, {"last_state"});
  return !actor.empty() && actor[0].text("last_state") == "ALIVE";
}

}  // namespace rayscope
