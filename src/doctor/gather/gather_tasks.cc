// There may be millions of tasks, so each part reads a bounded number, and says if that left any
// out.

#include <unordered_map>

#include "base/units.h"
#include "doctor/evidence/error_text.h"
#include "doctor/gather/gather.h"
#include "model/task_outcome.h"

namespace rayscope {
namespace {

constexpr std::size_t kMaxRunning = 20'000;
constexpr std::size_t kMaxWaiting = 100'000;
constexpr std::size_t kMaxFailed = 10'000;
constexpr std::size_t kMaxRetried = 2000;
constexpr std::size_t kMaxOrphaned = 2000;
constexpr std::int64_t kMaxRarerKinds = 20;
constexpr std::size_t kMaxOfARarerKind = 100;
constexpr std::size_t kMaxPeerGroups = 100;
constexpr std::size_t kPeers = 200;
constexpr std::size_t kMaxHolders = 2000;
constexpr std::int64_t kOldEnoughForPeersMs = 5000;

const std::vector<std::string_view> kWhatMakesAlike = {
    "name",          "type",           "last_state",         "job_id",
    "actor_id",      "parent_task_id", "placement_group_id", "required_resources",
    "label_selector"};

Selection tasks() {
  return Selection{&spec_of(Resource::Tasks)}.where("type", Operator::NotEqual, "DRIVER_TASK");
}

void note_left_out(Snapshot& snapshot, std::int64_t total, std::size_t read,
                   std::string_view which) {
  if (total <= static_cast<std::int64_t>(read)) return;
  snapshot.gaps.try_emplace(
      Resource::Tasks,
      fmt::format("only {} of the {} {} tasks were examined",
                  format_count(static_cast<std::int64_t>(read)), format_count(total), which));
}

void add_failed(Reader& reader, const Selection& failed, std::size_t limit, Snapshot& snapshot) {
  for (const Record& row : latest_records(reader, failed, kTaskFactColumns, limit))
    snapshot.failed.push_back(task_fact(row));
}

// A flood of one failure must not hide an earlier one of another kind.
void add_rarer_failures(Reader& reader, const Selection& failed, Snapshot& snapshot) {
  std::set<std::pair<std::string, std::string>> kinds;
  for (const TaskFact& task : snapshot.failed) kinds.emplace(task.function, task.error_type);
  for (const Group& kind :
       reader.group(failed, columns_named(*failed.spec, {"func_or_class_name", "error_type"}),
                    nullptr, kMaxRarerKinds)) {
    if (kinds.contains({std::string(text_in(kind.key[0])), std::string(text_in(kind.key[1]))}))
      continue;
    add_failed(reader,
               Selection(failed)
                   .where("func_or_class_name", Operator::Equal, kind.key[0])
                   .where("error_type", Operator::Equal, kind.key[1]),
               kMaxOfARarerKind, snapshot);
  }
}

// Each kind has room of its own, so that what does no harm cannot crowd out what does.
void read_failed(Reader& reader, const std::string& job_id, Snapshot& snapshot) {
  const auto of_job = [&](Selection selection) {
    if (!job_id.empty()) selection.where("job_id", Operator::Equal, job_id);
    return selection;
  };
  std::int64_t retried = 0;
  for (const auto& [id, tally] : snapshot.tallies) {
    if (job_id.empty() || id == job_id) retried += tally.retried;
  }
  const Selection wrong = of_job(tasks_that_went_wrong());
  const std::int64_t stored = reader.count(wrong).stored;
  if (stored > retried)
    add_failed(reader, Selection(wrong).where("retried", Operator::Equal, 0), kMaxFailed, snapshot);
  const std::size_t for_good = snapshot.failed.size();
  if (retried > 0)
    add_failed(reader, Selection(wrong).where("retried", Operator::Equal, 1), kMaxRetried,
               snapshot);
  const std::size_t before_rarer = snapshot.failed.size();
  if (std::ssize(snapshot.failed) < stored) add_rarer_failures(reader, wrong, snapshot);
  note_left_out(snapshot, stored - retried, for_good + snapshot.failed.size() - before_rarer,
                "failed");
  const Selection orphaned =
      of_job(tasks()
                 .where("last_state", Operator::Equal, "FAILED")
                 .where("error_type", Operator::Equal, std::string(kDriverDied)));
  if (reader.count(orphaned).stored > 0) add_failed(reader, orphaned, kMaxOrphaned, snapshot);
  std::ranges::stable_sort(snapshot.failed, {}, &TaskFact::end_ms);
}

void read_retries(Reader& reader, Snapshot& snapshot) {
  constexpr std::size_t kIdsInAQuery = 500;
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  std::unordered_map<std::string, std::pair<std::int64_t, std::string>> latest;
  for (std::size_t at = 0; at < snapshot.failed.size(); at += kIdsInAQuery) {
    Selection retries{&spec, {{&spec.column("task_id")}}};
    for (std::size_t i = at; i < std::min(at + kIdsInAQuery, snapshot.failed.size()); ++i)
      retries.filters[0].values.emplace_back(snapshot.failed[i].id);
    for (const Record& retry :
         records(reader, retries.where("attempt_number", Operator::Greater, 0),
                 {"task_id", "attempt_number", "last_state"})) {
      auto& known = latest[retry.text("task_id")];
      known = std::max(known, {retry.integer("attempt_number"), retry.text("last_state")});
    }
  }
  for (TaskFact& task : snapshot.failed) {
    const auto& [attempt, state] = latest[task.id];
    task.last_attempt = std::max(attempt, task.attempt);
    if (attempt > task.attempt)
      task.retry = state == "FINISHED" ? Retry::Succeeded
                                       : (state == "FAILED" ? Retry::Failed : Retry::UnderWay);
  }
}

void read_peers(Reader& reader, Snapshot& snapshot) {
  for (const TaskFact& task : snapshot.running) {
    if (task.start_ms > snapshot.tasks_as_of_ms - kOldEnoughForPeersMs ||
        snapshot.peers.size() == kMaxPeerGroups)
      continue;
    const auto [entry, is_new] = snapshot.peers.try_emplace({task.job_id, task.name});
    const Selection finished = tasks()
                                   .where("name", Operator::Equal, task.name)
                                   .where("job_id", Operator::Equal, task.job_id)
                                   .where("last_state", Operator::Equal, "FINISHED");
    if (!is_new || reader.count(finished).stored == 0) continue;
    for (const Record& peer :
         latest_records(reader, finished, {"duration_ms", "actor_id"}, kPeers)) {
      if (!peer.has("duration_ms")) continue;
      entry->second.durations_ms.push_back(peer.integer("duration_ms"));
      entry->second.actors.insert(peer.text("actor_id"));
    }
    std::ranges::sort(entry->second.durations_ms);
  }
}

void read_last_calls(Reader& reader, Snapshot& snapshot) {
  if (snapshot.waiting.empty() && snapshot.usage.pending_groups.empty()) return;
  std::size_t read = 0;
  for (const Holder& holder : snapshot.usage.holders) {
    const auto actor = snapshot.actors.find(holder.actor_id);
    if (actor == snapshot.actors.end()) continue;
    // One that was not looked at must not pass for idle.
    if (++read > kMaxHolders) {
      actor->second.last_call_ms = snapshot.now_ms;
      snapshot.gaps.try_emplace(
          Resource::NodeUsage,
          fmt::format("only {} actors were checked for being idle", kMaxHolders));
      continue;
    }
    for (const Record& call :
         latest_records(reader,
                        Selection{&spec_of(Resource::Tasks)}.where("actor_id", Operator::Equal,
                                                                   holder.actor_id),
                        {"creation_time_ms", "end_time_ms", "last_state"}, 20)) {
      const bool is_at_the_actor =
          !call.has("end_time_ms") && call.text("last_state") != "PENDING_ARGS_AVAIL";
      actor->second.last_call_ms =
          std::max({actor->second.last_call_ms, call.integer("end_time_ms"),
                    is_at_the_actor ? snapshot.now_ms : 0});
    }
  }
}

void read_throughput(Reader& reader, Snapshot& snapshot) {
  snapshot.finished_last_minute =
      reader
          .count(Selection{&spec_of(Resource::Tasks)}.where("end_time_ms", Operator::Greater,
                                                            snapshot.tasks_as_of_ms - 60'000))
          .stored;
}

}  // namespace

const std::vector<std::string_view> kTaskFactColumns = {"task_id",
                                                        "attempt_number",
                                                        "name",
                                                        "func_or_class_name",
                                                        "type",
                                                        "last_state",
                                                        "job_id",
                                                        "actor_id",
                                                        "parent_task_id",
                                                        "node_id",
                                                        "worker_id",
                                                        "placement_group_id",
                                                        "error_type",
                                                        "error_message",
                                                        "required_resources",
                                                        "label_selector",
                                                        "fallback_strategy",
                                                        "creation_time_ms",
                                                        "start_time_ms",
                                                        "end_time_ms",
                                                        "worker_pid",
                                                        "whole_traceback"};

void set_error_message(TaskFact& task, std::string message) {
  task.error_message = std::move(message);
  if (task.error_type == "TASK_EXECUTION_EXCEPTION")
    task.raised = parse_exception(task.error_message);
  if (task.raised.rays_error.empty() && task.error_type != "OWNER_DIED" &&
      !task.error_type.starts_with("OBJECT_"))
    return;
  LostObject lost = parse_loss(task.error_message);
  task.object_id = std::move(lost.id);
  task.owner_id = std::move(lost.owner_id);
}

TaskFact task_fact(const Record& row) {
  const bool waits = !row.has("end_time_ms");
  TaskFact task{
      row.text("task_id"),
      row.integer("attempt_number"),
      row.text("name"),
      row.text("func_or_class_name"),
      row.text("type"),
      row.text("last_state"),
      row.text("job_id"),
      row.text("actor_id"),
      row.text("parent_task_id"),
      row.text("node_id"),
      row.text("worker_id"),
      row.text("placement_group_id"),
      row.text("error_type"),
      "",
      waits ? request_in(row.json("required_resources"), row.json("label_selector")) : Request(),
      waits && !elements(member(row.json("fallback_strategy"), "options")).empty(),
      row.integer("creation_time_ms"),
      row.integer("start_time_ms"),
      row.integer("end_time_ms")};
  task.pid = row.integer("worker_pid");
  set_error_message(task,
                    row.text(row.has("whole_traceback") ? "whole_traceback" : "error_message"));
  return task;
}

void gather_live_tasks(Reader& reader, Snapshot& snapshot) {
  const Selection running = tasks().where("last_state", Operator::Equal, "RUNNING");
  for (const Record& task : records(reader, running, kTaskFactColumns, kMaxRunning))
    snapshot.running.push_back(task_fact(task));
  note_left_out(snapshot, reader.count(running).stored, kMaxRunning, "running");

  const ResourceSpec& spec = spec_of(Resource::Tasks);
  const Selection waiting =
      tasks().where("live", Operator::Equal, 1).where("last_state", Operator::NotEqual, "RUNNING");
  const std::vector<Sample> samples =
      reader.sample_groups(waiting, columns_named(spec, kWhatMakesAlike), kMaxWaiting, kMaxRunning);
  std::vector<std::int64_t> seqs;
  for (const Sample& sample : samples) seqs.push_back(sample.first_seq);
  const auto columns =
      std::make_shared<const std::vector<const Column*>>(columns_named(spec, kTaskFactColumns));
  Rows oldest = reader.fetch({waiting, *columns}, seqs);
  std::size_t examined = 0;
  for (std::size_t i = 0; i < oldest.rows.size(); ++i) {
    snapshot.waiting.emplace_back(task_fact({columns, std::move(oldest.rows[i])})).count =
        samples[i].count;
    examined += samples[i].count;
  }
  note_left_out(snapshot, reader.count(waiting).stored, examined, "waiting");
}

void gather_tasks(Reader& reader, const GatherOptions& options, Snapshot& snapshot) {
  gather_live_tasks(reader, snapshot);
  snapshot.tallies = tally_tasks(reader);
  read_failed(reader, options.job_id, snapshot);
  read_retries(reader, snapshot);
  read_peers(reader, snapshot);
  read_last_calls(reader, snapshot);
  if (options.counts_throughput) read_throughput(reader, snapshot);
}

}  // namespace rayscope
