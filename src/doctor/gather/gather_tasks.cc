// There may be millions of tasks, so each step reads a bounded number, and notes a gap if it left
// any out.

#include <boost/algorithm/apply_permutation.hpp>
#include <numeric>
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
constexpr std::size_t kMaxBytesOfErrors = 64U << 20U;
constexpr std::size_t kMaxRetried = 2000;
constexpr std::size_t kMaxOrphaned = 2000;
constexpr std::int64_t kMaxRarerKinds = 20;
constexpr std::size_t kMaxOfARarerKind = 100;
constexpr std::size_t kMaxPeerGroups = 100;
constexpr std::size_t kPeers = 200;
constexpr std::size_t kLatestCalls = 20;
constexpr std::size_t kMaxHolders = 2000;
constexpr std::int64_t kOldEnoughForPeersMs = 5000;

const std::vector<std::string_view> kWaitingGroupColumns = {
    "name",          "type",           "last_state",         "job_id",
    "actor_id",      "parent_task_id", "placement_group_id", "required_resources",
    "label_selector"};

Selection tasks() {
  return Selection{&spec_of(Resource::Tasks)}.where("type", Operator::NotEqual, "DRIVER_TASK");
}

void note_left_out(Snapshot& snapshot, std::int64_t total, std::size_t read,
                   std::string_view which) {
  if (total <= static_cast<std::int64_t>(read)) return;
  std::string reason =
      fmt::format("only {} of the {} {} tasks were examined",
                  format_count(static_cast<std::int64_t>(read)), format_count(total), which);
  if (which == "failed") return snapshot.add_lasting_gap(Resource::Tasks, reason);
  snapshot.gaps.try_emplace(Resource::Tasks, std::move(reason));
}

Selection attempts_of(const std::vector<TaskFact*>& facts) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Selection attempts{&spec, {{&spec.column("task_id")}}};
  for (const TaskFact* task : facts) attempts.filters[0].values.emplace_back(task->id);
  return attempts;
}

// All of a task but its error message.
TaskFact fact_without_message(const Record& row) {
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
  return task;
}

void parse_error_message(TaskFact& task) {
  if (task.error_type == "TASK_EXECUTION_EXCEPTION")
    task.raised = parse_exception(task.error_message);
  if (task.raised.rays_error.empty() && task.error_type != "OWNER_DIED" &&
      !task.error_type.starts_with("OBJECT_"))
    return;
  LostObject lost = parse_loss(task.error_message);
  task.object_id = std::move(lost.id);
  task.owner_id = std::move(lost.owner_id);
}

// The worker's copy of a traceback is costly to read, so this asks only for those that Ray has cut.
void read_whole_tracebacks(StateView& view, Snapshot& snapshot) {
  std::vector<TaskFact*> cut;
  std::map<std::pair<std::string, std::int64_t>, TaskFact*> by_attempt;
  for (TaskFact& task : snapshot.failed) {
    if (task.error_type != "TASK_EXECUTION_EXCEPTION" || task.raised.is_whole) continue;
    by_attempt[{task.id, task.attempt}] = cut.emplace_back(&task);
  }
  if (cut.empty()) return;
  view.scan(attempts_of(cut).where("last_state", Operator::Equal, "FAILED"),
            {"task_id", "attempt_number", "whole_traceback"}, [&](const Record& row) {
              const auto task =
                  by_attempt.find({row.text("task_id"), row.integer("attempt_number")});
              if (task != by_attempt.end() && row.has("whole_traceback"))
                set_error_message(*task->second, row.text("whole_traceback"));
              return true;
            });
}

// Collects failed tasks. A retried attempt is marked as under way, until read_retries() has looked.
class Failures {
 public:
  Failures(StateView& view, std::size_t stored) : view_(view) {
    facts_.reserve(std::min(
        stored, kMaxFailed + kMaxRetried + kMaxOrphaned + kMaxRarerKinds * kMaxOfARarerKind));
    for (const std::string_view unused :
         {"required_resources", "label_selector", "fallback_strategy", "whole_traceback"})
      std::erase(columns_, unused);
    columns_.emplace_back("retried");
  }

  std::size_t size() const { return facts_.size(); }

  void add_newest(const Selection& failed, std::size_t limit) {
    const std::size_t end = size() + limit;
    std::size_t bytes = 0;
    view_.scan_newest(failed, columns_, [&](const Record& row) {
      bytes += add(row).error_message.size();
      return size() < end && bytes < kMaxBytesOfErrors;
    });
  }

  // A flood of one failure must not hide an earlier one of another kind.
  void add_rarer_kinds(const Selection& failed) {
    for (const Record& kind :
         view_.most_frequent(failed, {"func_or_class_name", "error_type"}, kMaxRarerKinds)) {
      const std::string function = kind.text("func_or_class_name");
      const std::string error_type = kind.text("error_type");
      if (std::ranges::any_of(facts_, [&](const TaskFact& task) {
            return task.function == function && task.error_type == error_type;
          }))
        continue;
      add_newest(Selection(failed)
                     .where("func_or_class_name", Operator::Equal, kind.value("func_or_class_name"))
                     .where("error_type", Operator::Equal, kind.value("error_type")),
                 kMaxOfARarerKind);
    }
  }

  // Sorts their places and not the facts, which are costly to move.
  std::vector<TaskFact> take_in_order_of_ends() {
    std::vector<std::size_t> order(size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t place) { return facts_[place].end_ms; });
    boost::algorithm::apply_permutation(facts_, order);
    return std::move(facts_);
  }

 private:
  const TaskFact& add(const Record& row) {
    TaskFact& task = facts_.emplace_back(fact_without_message(row));
    task.last_attempt = task.attempt;
    if (row.flag("retried")) task.retry = Retry::UnderWay;
    task.error_message = row.text("error_message");
    const std::size_t hash = std::hash<std::string>()(task.error_message);
    const TaskFact& alike = facts_[by_message_.try_emplace(hash, size() - 1).first->second];
    if (&alike == &task || alike.error_type != task.error_type ||
        alike.error_message != task.error_message) {
      parse_error_message(task);
    } else {
      std::tie(task.raised, task.object_id, task.owner_id) =
          std::tie(alike.raised, alike.object_id, alike.owner_id);
    }
    return task;
  }

  StateView& view_;
  std::vector<std::string_view> columns_ = kTaskFactColumns;
  std::vector<TaskFact> facts_;
  std::unordered_map<std::size_t, std::size_t> by_message_;  // by its hash, the first that has it
};

// Each kind of failure has its own limit, so that harmless ones cannot crowd out the others.
void read_failed(StateView& view, const std::string& job_id, Snapshot& snapshot) {
  const auto of_job = [&](Selection selection) {
    if (!job_id.empty()) selection.where("job_id", Operator::Equal, job_id);
    return selection;
  };
  const Selection wrong = of_job(tasks_that_went_wrong());
  const Selection orphaned =
      of_job(tasks()
                 .where("last_state", Operator::Equal, "FAILED")
                 .where("error_type", Operator::Equal, std::string(kDriverDied)));
  const std::int64_t stored = view.count(wrong);
  const std::int64_t retried = view.count(Selection(wrong).where("retried", Operator::Equal, 1));
  const std::int64_t orphans = view.count(orphaned);
  Failures failures(view, stored + orphans);
  if (stored > retried)
    failures.add_newest(Selection(wrong).where("retried", Operator::Equal, 0), kMaxFailed);
  const std::size_t not_retried = failures.size();
  if (retried > 0)
    failures.add_newest(Selection(wrong).where("retried", Operator::Equal, 1), kMaxRetried);
  const std::size_t before_rarer = failures.size();
  if (std::cmp_less(before_rarer, stored)) failures.add_rarer_kinds(wrong);
  note_left_out(snapshot, stored - retried, not_retried + failures.size() - before_rarer, "failed");
  if (orphans > 0) failures.add_newest(orphaned, kMaxOrphaned);
  snapshot.failed = failures.take_in_order_of_ends();
}

void read_retries(StateView& view, Snapshot& snapshot) {
  std::vector<TaskFact*> retried;
  for (TaskFact& task : snapshot.failed) {
    if (std::exchange(task.retry, Retry::None) != Retry::None) retried.push_back(&task);
  }
  if (retried.empty()) return;
  std::unordered_map<std::string, std::pair<std::int64_t, std::string>> latest;
  for (const Record& retry :
       view.oldest(attempts_of(retried).where("attempt_number", Operator::Greater, 0),
                   {"task_id", "attempt_number", "last_state"})) {
    auto& known = latest[retry.text("task_id")];
    known = std::max(known, {retry.integer("attempt_number"), retry.text("last_state")});
  }
  for (TaskFact* task : retried) {
    const auto& [attempt, state] = latest[task->id];
    if (attempt <= task->attempt) continue;
    task->last_attempt = attempt;
    task->retry = state == "FINISHED" ? Retry::Succeeded
                                      : (state == "FAILED" ? Retry::Failed : Retry::UnderWay);
  }
}

void read_peers(StateView& view, Snapshot& snapshot) {
  for (const TaskFact& task : snapshot.running) {
    if (task.start_ms > snapshot.tasks_as_of_ms - kOldEnoughForPeersMs ||
        snapshot.peers.size() == kMaxPeerGroups)
      continue;
    const auto [entry, is_new] = snapshot.peers.try_emplace({task.job_id, task.name});
    const Selection finished = tasks()
                                   .where("name", Operator::Equal, task.name)
                                   .where("job_id", Operator::Equal, task.job_id)
                                   .where("last_state", Operator::Equal, "FINISHED");
    if (!is_new || view.count(finished) == 0) continue;
    for (const Record& peer : view.newest(finished, {"duration_ms", "actor_id"}, kPeers)) {
      if (!peer.has("duration_ms")) continue;
      entry->second.durations_ms.push_back(peer.integer("duration_ms"));
      entry->second.actors.insert(peer.text("actor_id"));
    }
    std::ranges::sort(entry->second.durations_ms);
  }
}

void read_last_calls(StateView& view, Snapshot& snapshot) {
  if (snapshot.waiting.empty() && snapshot.usage.pending_groups.empty()) return;
  std::size_t read = 0;
  for (const Holder& holder : snapshot.usage.holders) {
    const auto actor = snapshot.actors.find(holder.actor_id);
    if (actor == snapshot.actors.end()) continue;
    // An actor that was not checked must not be taken for idle.
    if (++read > kMaxHolders) {
      actor->second.last_call_ms = snapshot.now_ms;
      snapshot.gaps.try_emplace(
          Resource::NodeUsage,
          fmt::format("only {} actors were checked for being idle", kMaxHolders));
      continue;
    }
    const Records calls = view.newest(
        Selection{&spec_of(Resource::Tasks)}.where("actor_id", Operator::Equal, holder.actor_id),
        {"creation_time_ms", "end_time_ms", "last_state"}, kLatestCalls);
    actor->second.hides_its_calls =
        calls.size() < kLatestCalls && std::ssize(calls) < holder.executed_tasks;
    for (const Record& call : calls) {
      const bool is_at_the_actor =
          !call.has("end_time_ms") && call.text("last_state") != "PENDING_ARGS_AVAIL";
      actor->second.last_call_ms =
          std::max({actor->second.last_call_ms, call.integer("end_time_ms"),
                    is_at_the_actor ? snapshot.now_ms : 0});
    }
  }
}

void read_throughput(StateView& view, Snapshot& snapshot) {
  Selection ended =
      tasks().where("end_time_ms", Operator::Greater, snapshot.tasks_as_of_ms - 60'000);
  std::set<std::string> bookkeeping;
  for (const auto& [job_id, tally] : snapshot.tallies)
    bookkeeping.insert(tally.bookkeeping_functions.begin(), tally.bookkeeping_functions.end());
  if (!bookkeeping.empty())
    ended.filters.push_back({&ended.spec->column("func_or_class_name"),
                             Operator::NotEqual,
                             {bookkeeping.begin(), bookkeeping.end()}});
  snapshot.finished_last_minute = view.count(ended);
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
  parse_error_message(task);
}

TaskFact task_fact(const Record& row) {
  TaskFact task = fact_without_message(row);
  set_error_message(task,
                    row.text(row.has("whole_traceback") ? "whole_traceback" : "error_message"));
  return task;
}

void gather_live_tasks(StateView& view, Snapshot& snapshot) {
  const Selection running = tasks().where("last_state", Operator::Equal, "RUNNING");
  const std::int64_t all_running = view.count(running);
  snapshot.running.reserve(std::min<std::size_t>(all_running, kMaxRunning));
  view.scan(running, kTaskFactColumns, [&](const Record& task) {
    snapshot.running.push_back(task_fact(task));
    return snapshot.running.size() < kMaxRunning;
  });
  note_left_out(snapshot, all_running, kMaxRunning, "running");

  const Selection waiting =
      tasks().where("live", Operator::Equal, 1).where("last_state", Operator::NotEqual, "RUNNING");
  std::size_t examined = 0;
  for (const auto& [oldest, count] : view.sample_groups(
           waiting, kWaitingGroupColumns, kTaskFactColumns, kMaxWaiting, kMaxRunning)) {
    snapshot.waiting.emplace_back(task_fact(oldest)).count = count;
    examined += count;
  }
  note_left_out(snapshot, view.count(waiting), examined, "waiting");
}

void gather_tasks(StateView& view, const GatherOptions& options, Snapshot& snapshot) {
  gather_live_tasks(view, snapshot);
  snapshot.tallies = view.task_tallies();
  read_failed(view, options.job_id, snapshot);
  read_whole_tracebacks(view, snapshot);
  read_retries(view, snapshot);
  read_peers(view, snapshot);
  read_last_calls(view, snapshot);
  if (options.counts_throughput) read_throughput(view, snapshot);
}

}  // namespace rayscope
