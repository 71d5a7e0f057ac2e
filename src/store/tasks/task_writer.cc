#include "store/tasks/task_writer.h"

#include <SQLiteCpp/Column.h>

#include "base/counters.h"
#include "base/text.h"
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
  for (const TaskUpdate& update : updates) {
    const TaskRows::Found found = rows_.load(update);
    const StoredTask& before = found.task;
    std::int64_t seq = found.seq;
    StoredTask task = before;
    task.merge(intern(update));
    if (task.inferred) apply_worker_report(update.task_id, task);
    apply_repr_name(task);
    const bool is_new = seq == 0;
    const bool is_owners_push = update.source == TaskSource::Pushed && update.text[TaskText::Type];
    if (is_new && !is_owners_push && was_retired(task)) continue;
    // A retired task can reappear as unfinished, in a worker's late report or, if it is an orphan,
    // from the GCS. Inferring its end a second time would count it twice.
    const bool may_have_reappeared = !task.pushed || before.text[TaskText::Type] == 0;
    if (!is_new && task.inferred && may_have_reappeared && !before.ended() && was_retired(task)) {
      flush_counts();
      remove_where(fmt::format("seq = {}", seq), false);
      continue;
    }
    if (is_new) {
      seq = ++last_seq;
      rows_.insert(seq, update, task, state_id(task.state()));
      count(task, 1);
    } else if (task != before) {
      rows_.update(found, task, state_id(task.state()));
      count(before, -1);
      count(task, 1);
    }
    if (scan != nullptr && !task.ended()) scan->unfinished.insert(seq);
  }
  if (last_seq != last_seq_before) set_fact("last_task_seq", last_seq);
  flush_counts();
}

FullTaskScan TaskWriter::begin_full_scan() {
  return {.last_seq_before = fact("last_task_seq")};
}

void TaskWriter::end_full_scan(const FullTaskScan& scan) {
  SQLite::Statement& unfinished =
      connection_.prepared("SELECT seq FROM task_rows WHERE live = 1 AND NOT pushed AND seq <= ?");
  unfinished.bind(1, scan.last_seq_before);
  std::vector<std::string> vanished;
  while (unfinished.executeStep()) {
    const std::int64_t seq = unfinished.getColumn(0).getInt64();
    if (!scan.unfinished.contains(seq)) vanished.push_back(std::to_string(seq));
  }
  if (vanished.empty()) return;
  const std::string is_vanished = fmt::format("seq IN ({})", join(vanished, ","));
  const std::int64_t tasks =
      connection_.number(fmt::format("SELECT count(*) FROM task_rows WHERE {} AND type != {}",
                                     is_vanished, strings_.intern("DRIVER_TASK")));
  remove_where(is_vanished, false);
  set_fact("unfinished_tasks_forgotten", fact("unfinished_tasks_forgotten") + tasks);
  forgotten_tasks.add(tasks);
}

void TaskWriter::clear_caches() {
  state_ids_ = {};
  strings_.clear_cache();
  count_changes_.clear();
  watermarks_.clear();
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

std::int64_t TaskWriter::state_id(std::size_t state) {
  if (state_ids_[state] == 0) state_ids_[state] = strings_.intern(kTaskStateNames[state]);
  return state_ids_[state];
}

// As in Ray, the unnamed calls of an actor that defines __repr__ are named after that text.
void TaskWriter::apply_repr_name(StoredTask& task) {
  auto& text = task.text;
  if (text[TaskText::ActorReprName] == 0 || text[TaskText::Name] != text[TaskText::Function] ||
      text[TaskText::Type] != strings_.intern("ACTOR_TASK")) {
    return;
  }
  const std::string function = connection_.text_by_id(text[TaskText::Function]);
  text[TaskText::Name] = strings_.intern(fmt::format(
      "{}.{}", connection_.text_by_id(text[TaskText::ActorReprName]), split(function, '.').back()));
}

void TaskWriter::count(const StoredTask& task, std::int64_t change) {
  CountKey key{};
  std::size_t next = 0;
  for (const TaskText::Field text : kCountedTexts) key[next++] = task.text[text];
  key[next++] = state_id(task.state());
  key[next] = task.liveness();
  count_changes_[key] += change;
}

void TaskWriter::flush_counts() {
  static const std::string kAdd = fmt::format(
      "INSERT INTO task_counts VALUES ({}, ?, 0) "
      "ON CONFLICT DO UPDATE SET stored = stored + excluded.stored",
      placeholders(kCountedColumns.size()));
  static const std::string kPrune =
      fmt::format("DELETE FROM task_counts WHERE {} = ? AND stored = 0 AND retired = 0",
                  join(kCountedColumns, " = ? AND "));
  for (const auto& [key, change] : count_changes_) {
    if (change == 0) continue;
    SQLite::Statement& add = connection_.prepared(kAdd);
    SQLite::Statement& prune = connection_.prepared(kPrune);
    int index = 1;
    for (const std::int64_t part : key) {
      add.bind(index, part);
      prune.bind(index++, part);
    }
    add.bind(index, change);
    add.exec();
    if (change < 0) prune.exec();
  }
  count_changes_.clear();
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
