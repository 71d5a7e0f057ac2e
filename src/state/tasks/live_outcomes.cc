// The part of LiveSources that infers the ends of tasks and workers which Ray does not report.

#include "base/text.h"
#include "model/short_id.h"
#include "model/task_ids.h"
#include "state/sources/live_sources.h"
#include "state/tasks/orphaned_tasks.h"
#include "state/tasks/orphaned_workers.h"

namespace rayscope {
namespace {

constexpr Millis kLookUpTime = 2s;

std::int64_t unix_ms_at(std::optional<Clock::time_point> time) {
  return time ? unix_ms() - to_ms(Clock::now() - *time) : 0;
}

Result<Records> attempts_of(Store& store, const std::string& task_id) {
  Records attempts;
  TRY(store.read(after(30s), [&](Reader& reader) {
    attempts = records(
        reader, Selection{&spec_of(Resource::Tasks)}.where("task_id", Operator::Equal, task_id),
        {"live", "worker_id", "actor_id", "parent_task_id"});
  }));
  return attempts;
}

}  // namespace

Status LiveSources::settle_tasks() {
  if (!options_.tasks_are_pushed) return end_orphaned_tasks(store_, {unix_ms_at(last_task_read())});
  const std::int64_t now_ms = unix_ms();
  // If the GCS has a driver's last event, none was dropped, and an agent is merely behind.
  TRY_ASSIGN(const auto silent_drivers, unreported_driver_ends(store_, now_ms));
  for (const std::string& task_id : silent_drivers)
    std::ignore = read_table(Resource::Tasks, from_hex(task_id).value_or(""), after(kLookUpTime));
  return end_orphaned_tasks(store_, {now_ms});
}

Status LiveSources::settle_workers() {
  return end_workers_of_dead_nodes(store_, nodes_read_at_ms_);
}

// A server infers outcomes in the background. Without a server, and before a server's first pass,
// each request has to do it.
Status LiveSources::settle_on_request(Resource resource, std::string_view id, Deadline deadline,
                                      Notes& notes) {
  if (resource == Resource::Workers && !follows_tables_) {
    TRY(reads_.at(Resource::Nodes).refresh(deadline));
    return settle_workers();
  }
  if (resource != Resource::Tasks || options_.tasks_are_pushed ||
      (follows_tables_ && has_settled_tasks_))
    return {};
  if (!id.empty()) {
    const OrphanCheck check{unix_ms(), to_lower(id)};
    TRY_ASSIGN(const Records attempts, attempts_of(store_, check.task_id));
    if (std::ranges::none_of(attempts, [](const Record& one) { return one.flag("live"); }))
      return {};
    TRY(read_outcome_evidence_for(check.task_id, deadline));
    return end_orphaned_tasks(store_, check);
  }
  TRY(read_outcome_evidence(deadline, notes));
  TRY(settle_tasks());
  has_settled_tasks_ = true;
  return {};
}

Status LiveSources::read_outcome_evidence(Deadline deadline, Notes& notes) {
  using enum Resource;
  std::int64_t unfinished = 0;
  TRY(store_.read(std::max(deadline, after(1s)), [&](Reader& reader) {
    unfinished = reader.count(Selection{&spec_of(Tasks)}.where("live", Operator::Equal, 1)).stored;
  }));
  // If the GCS has already failed to answer this request, do not wait for it again.
  if (unfinished == 0 || notes.partial()) return {};
  for (const Resource resource : {Nodes, Jobs, Workers, Actors}) {
    const Result<Notes> read = reads_.at(resource).refresh(deadline);
    if (read && !read->partial()) continue;
    notes.unreachable.push_back(
        fmt::format("{} Tasks whose owner has died may still seem unfinished.",
                    read ? read->unreachable.front() : read.error().message + "."));
    break;
  }
  return settle_workers();
}

// Reads by id where the GCS allows it, so that a get stays quick on a large cluster.
Status LiveSources::read_outcome_evidence_for(const std::string& task_id, Deadline deadline) {
  using enum Resource;
  const auto look_up = [&](Resource resource, const std::string& id) -> Status {
    // The GCS aborts on an id that is nil or of the wrong length.
    if (is_whole_id(spec_of(resource), id) && id.find_first_not_of('f') != std::string::npos)
      TRY(read_table(resource, from_hex(id).value_or(""), deadline));
    return {};
  };
  TRY_ASSIGN(const Records attempts, attempts_of(store_, task_id));
  if (attempts.empty()) return {};
  const std::string parent_id = attempts.back().text("parent_task_id");
  const std::string job_id = job_id_in(parent_id.empty() ? task_id : parent_id);
  for (const std::string& id : {parent_id, driver_task_id(job_id)}) TRY(look_up(Tasks, id));
  TRY_ASSIGN(Records involved, attempts_of(store_, parent_id));
  involved.push_back(attempts.back());
  for (const Record& attempt : involved) {
    TRY(look_up(Workers, attempt.text("worker_id")));
    TRY(look_up(Actors, attempt.text("actor_id")));
  }
  TRY(look_up(Workers, driver_worker_id(job_id)));
  for (const Resource resource : {Nodes, Jobs}) TRY(reads_.at(resource).refresh(deadline));
  // After its job has ended, any detached actor may keep the task running, so all actors are read.
  bool job_has_ended = false;
  TRY(store_.read(after(30s), [&](Reader& reader) {
    for (const std::string& id : {job_id, job_id_in(task_id)}) {
      const Selection ended = Selection{&spec_of(Drivers)}
                                  .where("job_id", Operator::Equal, id)
                                  .where("end_time_ms", Operator::Greater, 0);
      job_has_ended = job_has_ended || reader.count(ended).stored > 0;
    }
  }));
  if (job_has_ended) TRY(reads_.at(Actors).refresh(deadline));
  return settle_workers();
}

}  // namespace rayscope
