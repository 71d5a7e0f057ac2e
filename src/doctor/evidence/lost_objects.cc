#include "doctor/evidence/lost_objects.h"

#include <ranges>

#include "base/text.h"
#include "model/short_id.h"

namespace rayscope {
namespace {

constexpr std::size_t kObjectsShown = 5;

std::string job_of_driver(const std::string& worker_id) {
  const std::string job_id = worker_id.substr(0, spec_of(Resource::Jobs).id_length);
  return worker_id == driver_worker_id(job_id) ? job_id : "";
}

}  // namespace

const ActorFact* actor_of_worker(const Snapshot& snapshot, const std::string& worker_id) {
  for (const auto& [id, actor] : snapshot.actors) {
    if (actor.worker_id == worker_id || std::ranges::count(actor.workers, worker_id) > 0)
      return worker_id.empty() ? nullptr : &actor;
  }
  return nullptr;
}

std::string mention_owner(const Snapshot& snapshot, const std::string& worker_id) {
  if (worker_id.empty()) return "a process that Ray does not name";
  if (const ActorFact* actor = actor_of_worker(snapshot, worker_id)) return mention(*actor);
  if (const std::string job_id = job_of_driver(worker_id); !job_id.empty())
    return "the driver of job " + job_id;
  const WorkerFact* worker = find_ended_worker(snapshot, worker_id);
  return fmt::format("worker {}{}", short_id(Resource::Workers, worker_id),
                     worker != nullptr ? fmt::format(" (pid {})", worker->pid) : "");
}

std::string how_owner_ended(const Snapshot& snapshot, const std::string& worker_id) {
  const ActorFact* actor = actor_of_worker(snapshot, worker_id);
  const std::string death = actor != nullptr && actor->worker_id == worker_id ? actor->death : "";
  if (death == "OUT_OF_SCOPE" || death == "REF_DELETED") return "went out of scope";
  if (death == "RAY_KILL") return "was ended by ray.kill";
  if (death == "OWNER_DIED") return "ended with the process that created it";
  const WorkerFact* worker = find_ended_worker(snapshot, worker_id);
  if (worker == nullptr) return "has ended";
  if (worker->exit_type == "NODE_OUT_OF_MEMORY") return "was killed for lack of memory";
  if (!worker->exit_type.starts_with("INTENDED")) return "crashed or was killed";
  return job_of_driver(worker_id).empty()
             ? fmt::format("exited ({})", first_sentence(worker->exit_detail))
             : "exited";
}

std::string mention_objects(const Victims& victims) {
  std::set<std::string> ids;
  for (const TaskFact* task : victims.tasks) {
    if (!task->object_id.empty()) ids.insert(short_id(Resource::Objects, task->object_id));
  }
  if (ids.size() < 2) return ids.empty() ? "" : "object " + *ids.begin();
  return fmt::format("{} ({}{})", count_of(std::ssize(ids), "object"),
                     join(ids | std::views::take(kObjectsShown), ", "),
                     ids.size() > kObjectsShown ? ", …" : "");
}

}  // namespace rayscope
