#include "store/tasks/task_writer.h"

#include <SQLiteCpp/Column.h>

#include "base/counters.h"
#include "base/text.h"
#include "model/task_outcome.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"

namespace rayscope {
namespace {

LossCounter forgotten_tasks(
    "unfinished_tasks_forgotten",
    "Task attempts that the GCS evicted, or lost in a restart, before they had ended.");

}  // namespace

void TaskWriter::apply(std::span<const TaskUpdate> updates, FullTaskScan* scan) {
  const std::int64_t last_seq_before = fact("last_task_seq");
  std::int64_t last_seq = last_seq_before;
  for (const TaskUpdate& update : updates) apply_one(update, last_seq, scan);
  if (last_seq != last_seq_before) set_fact("last_task_seq", last_seq);
}

void TaskWriter::apply_one(const TaskUpdate& update, std::int64_t& last_seq, FullTaskScan* scan) {
  const std::optional<TaskId> id = TaskId::of(update.task_id);
  if (!id) return;  // only the GCS could give one, and its count then shows the task as missing
  const auto attempt_of = [](const TaskRow& row) { return row[TaskField::Attempt]; };
  std::vector<TaskRow> attempts = blocks_.attempts_of(*id);
  const auto found = std::ranges::find(attempts, update.attempt, attempt_of);
  const bool is_new = found == attempts.end();
  const StoredTask before = is_new ? StoredTask() : task_in(*found);
  StoredTask task = before;
  task.merge(intern(update));
  if (task.inferred) apply_worker_report(update.task_id, task);
  apply_repr_name(task);
  const bool is_owners_push = update.source == TaskSource::Pushed && update.text[TaskText::Type];
  if (is_new && !is_owners_push && was_retired(task)) return;
  // A retired task can reappear as unfinished, in a worker's late report or, if it is an orphan,
  // from the GCS. Inferring its end a second time would count it twice.
  const bool may_have_reappeared = !task.pushed || before.text[TaskText::Type] == 0;
  if (!is_new && task.inferred && may_have_reappeared && !before.ended() && was_retired(task)) {
    tally(*found, -1);
    return blocks_.remove((*found)[TaskField::Seq]);
  }
  const std::int64_t seq = is_new ? ++last_seq : (*found)[TaskField::Seq];
  if (scan != nullptr && !task.ended()) scan->unfinished.insert(seq);
  if (!is_new && task == before) return;
  const bool is_retried = update.attempt > 0 || attempts.size() > (is_new ? 0U : 1U);
  if (is_retried) totals_.supersede_retired(attempts, labels(), -1);
  TaskRow row = is_new ? new_row(seq, *id, update.attempt) : std::move(*found);
  if (!is_new) {
    tally(row, -1);
    attempts.erase(found);
  }
  if (is_new || task.is_listed() != before.is_listed())
    link_attempts(update.attempt, task, std::move(attempts));
  save(std::move(row), task);
  if (is_retried) totals_.supersede_retired(blocks_.attempts_of(*id), labels(), 1);
}

// Gives `task`, and its `others` attempts, the flags that say what came after each.
void TaskWriter::link_attempts(std::int64_t attempt, StoredTask& task,
                               std::vector<TaskRow> others) {
  std::int64_t last = attempt;
  std::int64_t last_listed = task.is_listed() ? attempt : 0;
  for (const TaskRow& other : others) {
    last = std::max(last, other[TaskField::Attempt]);
    if (task_in(other).is_listed()) last_listed = std::max(last_listed, other[TaskField::Attempt]);
  }
  const auto link = [&](StoredTask& each, std::int64_t number) {
    each.followed = each.followed || number < last;
    each.superseded = number < last_listed;
  };
  link(task, attempt);
  for (TaskRow& other : others) {
    const StoredTask before = task_in(other);
    StoredTask linked = before;
    link(linked, other[TaskField::Attempt]);
    if (linked == before) continue;
    tally(other, -1);
    save(std::move(other), linked);
  }
}

void TaskWriter::save(TaskRow row, StoredTask task) {
  // The GCS restarts an actor, so no owner reports the later attempts of its constructor, and they
  // are not listed. The first has to stand for the task.
  if (task.text[TaskText::Type] == labels().constructor) task.followed = task.superseded = false;
  store_in(row, task);
  row.values[TaskField::State] = labels().states.at(task.state());
  row.kind = kind_of(task, row[TaskField::Attempt]);
  tally(row, 1);
  blocks_.put(std::move(row));
}

void TaskWriter::tally(const TaskRow& row, std::int64_t sign) {
  totals_.count(row, sign, 0);
  totals_.time(row, labels(), sign);
}

TaskKind TaskWriter::kind_of(const StoredTask& task, std::int64_t attempt) {
  if (task.liveness() == kOutcomeUnknown) return TaskKind::Unknown;
  switch (task.state()) {
    case kSubmitted:
    case kReady:
      return TaskKind::Queued;
    case kFinished:
      return attempt == 0 && !task.followed ? TaskKind::Finished : TaskKind::FinishedRetry;
    case kFailed:
      if (std::ranges::count(labels().errors_of_abandoned, task.text[TaskText::ErrorType]) > 0)
        return TaskKind::Abandoned;
      return task.followed && task.text[TaskText::ErrorType] != 0 ? TaskKind::Retried
                                                                  : TaskKind::Failed;
    default:
      return TaskKind::Started;
  }
}

FullTaskScan TaskWriter::begin_full_scan() {
  return {.last_seq_before = fact("last_task_seq")};
}

void TaskWriter::end_full_scan(const FullTaskScan& scan) {
  flush();
  TaskFilter from_gcs{.kinds = kLiveKinds};
  from_gcs.where(TaskCondition::one_of(TaskField::Pushed, {0}))
      .where({.field = TaskField::Seq, .most = scan.last_seq_before});
  std::int64_t forgotten = 0;
  for_each_task(connection_, from_gcs, [&](const TaskRef& task) {
    if (scan.unfinished.contains(task[TaskField::Seq])) return;
    const std::int64_t type = task[TaskField::of(TaskText::Type)];
    if (type != kNull && type != labels().driver_task) ++forgotten;
    totals_.count(task, -1, 0);
    blocks_.remove(task[TaskField::Seq]);
  });
  if (forgotten == 0) return;
  set_fact("unfinished_tasks_forgotten", fact("unfinished_tasks_forgotten") + forgotten);
  forgotten_tasks.add(forgotten);
}

void TaskWriter::flush() {
  blocks_.flush();
  totals_.flush(connection_);
}

void TaskWriter::add_counted(TaskRow row) {
  row.kind = kind_of(task_in(row), row[TaskField::Attempt]);
  if (row[TaskField::Followed] == 1) {
    TaskRow as_counted = row;
    as_counted.values[TaskField::Followed] = as_counted.values[TaskField::Superseded] = 0;
    totals_.count(as_counted, -1, 0);
    totals_.count(row, 1, 0);
  }
  totals_.time(row, labels(), 1);
  blocks_.put(std::move(row));
}

void TaskWriter::count_stored_again() {
  flush();
  for_each_task(connection_, {}, [&](const TaskRef& task) { totals_.count(task, 1, -1); });
  flush();
}

void TaskWriter::clear_cached_texts() {
  labels_.reset();
  strings_.clear_cache();
  watermarks_.clear();
}

void TaskWriter::clear_caches() {
  clear_cached_texts();
  totals_.clear();
  blocks_.forget();
}

StoredTask TaskWriter::intern(const TaskUpdate& update) {
  StoredTask task{.number = update.number,
                  .transitions = update.transitions,
                  .pushed = update.source == TaskSource::Pushed,
                  .inferred = update.source == TaskSource::Inferred,
                  .dropped = update.source == TaskSource::Dropped};
  for (std::size_t i = 0; i < task.text.size(); ++i) {
    if (update.text[i]) task.text[i] = strings_.intern(*update.text[i]);
  }
  const std::string own_id = update.spans.empty() ? "" : to_hex(update.task_id);
  for (const ProfileSpan& span : update.spans) {
    task.spans.push_back({span.end_ns, span.start_ns, strings_.intern(span.name),
                          strings_.intern(replace_all(span.extra_json, own_id, kOwnIdMark))});
  }
  return task;
}

const TaskLabels& TaskWriter::labels() {
  if (labels_) return *labels_;
  const auto id = [&](std::string_view text) { return strings_.intern(text); };
  TaskLabels labels{.errors_of_abandoned = {id(kJobEnded), id(kDriverDied), id(kCancelled)},
                    .actor_task = id("ACTOR_TASK"),
                    .driver_task = id("DRIVER_TASK"),
                    .constructor = id("ACTOR_CREATION_TASK")};
  std::ranges::transform(kTaskStateNames, labels.states.begin(), id);
  return labels_.emplace(labels);
}

// As in Ray, the unnamed calls of an actor that defines __repr__ are named after that text.
void TaskWriter::apply_repr_name(StoredTask& task) {
  auto& text = task.text;
  if (text[TaskText::ActorReprName] == 0 || text[TaskText::Name] != text[TaskText::Function] ||
      text[TaskText::Type] != labels().actor_task) {
    return;
  }
  const std::string function = connection_.text_by_id(text[TaskText::Function]);
  text[TaskText::Name] = strings_.intern(fmt::format(
      "{}.{}", connection_.text_by_id(text[TaskText::ActorReprName]), split(function, '.').back()));
}

std::int64_t TaskWriter::fact(const std::string& name) {
  SQLite::Statement& statement = connection_.prepared("SELECT value FROM facts WHERE name = ?");
  statement.bind(1, name);
  return statement.executeStep() ? statement.getColumn(0).getInt64() : 0;
}

void TaskWriter::set_fact(const std::string& name, std::int64_t value) {
  SQLite::Statement& statement = connection_.prepared("INSERT OR REPLACE INTO facts VALUES (?, ?)");
  statement.bind(1, name);
  statement.bind(2, value);
  statement.exec();
}

}  // namespace rayscope
