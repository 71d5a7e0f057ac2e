#include "state/processes/worker_roles.h"

#include <ranges>
#include <unordered_map>

#include "model/short_id.h"

namespace rayscope {
namespace {

// Longer than an agent reports a process that has ended.
constexpr std::int64_t kJustEndedMs = 4 * 60'000;
constexpr std::int64_t kClockSlackMs = 2000;

void scan_recent(StateView& view, Resource resource, const StateView::ColumnNames& columns,
                 const std::function<void(const Record&)>& use) {
  const Selection just_ended =
      with_liveness(resource, false)
          .where("end_time_ms", Operator::Greater, view.now_ms() - kJustEndedMs);
  for (const Selection& selection : {just_ended, with_liveness(resource, true)}) {
    view.scan(selection, columns, [&](const Record& row) {
      use(row);
      return true;
    });
  }
}

}  // namespace

WorkerRoles::WorkerRoles(StateView& view) {
  std::unordered_map<std::string, WorkerRole*> by_id;
  scan_recent(
      view, Resource::Workers,
      {"worker_id", "node_id", "pid", "worker_type", "live", "start_time_ms", "end_time_ms"},
      [&](const Record& worker) {
        WorkerRole role{worker.text("worker_id"),     worker.text("node_id"),
                        worker.integer("pid"),        worker.text("worker_type") == "DRIVER",
                        worker.flag("live"),          worker.integer("start_time_ms"),
                        worker.integer("end_time_ms")};
        if (role.is_driver)
          role.job_id = role.worker_id.substr(0, spec_of(Resource::Jobs).id_length);
        by_id[role.worker_id] = &roles_.emplace(std::pair(role.node_id, role.pid), role)->second;
      });
  // Short tasks end before they are reported, so only the raylet knows the job of their worker.
  for (const Record& node : view.oldest({&spec_of(Resource::NodeUsage)}, {"worker_jobs"})) {
    const Json jobs = node.json("worker_jobs");
    for (const auto& entry : members(jobs)) {
      if (const auto found = by_id.find(entry.key()); found != by_id.end())
        found->second->job_id = text_of(entry.value());
    }
  }
  scan_recent(view, Resource::Actors, {"worker_id", "actor_id", "name", "class_name", "job_id"},
              [&](const Record& actor) {
                const auto found = by_id.find(actor.text("worker_id"));
                if (found == by_id.end()) return;
                WorkerRole& role = *found->second;
                role.job_id = actor.text("job_id");
                role.actor_id = actor.text("actor_id");
                role.actor_name = actor.text("name");
                role.class_name = actor.text("class_name");
              });
  const Selection running = Selection{&spec_of(Resource::Tasks)}
                                .where("last_state", Operator::Equal, "RUNNING")
                                .where("type", Operator::Equal, "NORMAL_TASK");
  view.scan(running, {"worker_id", "name", "job_id"}, [&](const Record& task) {
    if (const auto found = by_id.find(task.text("worker_id")); found != by_id.end()) {
      found->second->job_id = task.text("job_id");
      found->second->task_name = task.text("name");
    }
    return true;
  });
}

const WorkerRole* WorkerRoles::find(const std::string& node_id, std::int64_t pid,
                                    std::int64_t start_ms, std::int64_t end_ms) const {
  const auto [first, last] = roles_.equal_range({node_id, pid});
  const WorkerRole* found = nullptr;
  for (const auto& [key, role] : std::ranges::subrange(first, last)) {
    const bool was_earlier = (role.end_ms != 0 && role.end_ms < start_ms) ||
                             (role.start_ms != 0 && role.start_ms < start_ms - kClockSlackMs);
    const bool was_later = end_ms != 0 && role.start_ms > end_ms;
    if (!was_earlier && !was_later) found = &role;
  }
  return found;
}

}  // namespace rayscope
