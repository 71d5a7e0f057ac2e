#include "store/tasks/task_totals.h"

#include <SQLiteCpp/Column.h>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/string_table.h"
#include "store/tasks/task_counts.h"

namespace rayscope {
namespace {

using CountKey = std::array<std::int64_t, kCountedColumns.size()>;

consteval std::ptrdiff_t index_in_key(std::string_view column) {
  return std::ranges::find(kCountedColumns, column) - kCountedColumns.begin();
}

// Attempts that were superseded after they were retired are counted as superseded, but not as
// followed. No others are, so such a move can be told and taken back.
CountKey twin_of(CountKey key) {
  key[index_in_key("superseded")] = 1 - key[index_in_key("superseded")];
  return key;
}

std::string matches_key() {
  std::vector<std::string> terms;
  for (const std::string_view column : kCountedColumns)
    terms.push_back(fmt::format("{} = ?{}", column, terms.size() + 1));
  return join(terms, " AND ");
}

SQLite::Statement& with_key(Connection& connection, const std::string& sql, const CountKey& key) {
  SQLite::Statement& statement = connection.prepared(sql);
  for (int i = 0; i < std::ssize(key); ++i) statement.bind(i + 1, key.at(i));
  return statement;
}

// Deletes the count if it is 0. The times of one retired attempt cannot be told from the others',
// so they follow their attempts to the twin only now.
void prune_count(Connection& connection, const CountKey& key) {
  static const std::string kEmpty = matches_key() + " AND stored = 0 AND retired = 0";
  static const std::string kTimes = "SELECT times FROM task_counts WHERE " + kEmpty;
  static const std::string kPrune = "DELETE FROM task_counts WHERE " + kEmpty;
  static const std::string kHandOver =
      fmt::format("UPDATE task_counts SET times = add_task_times(times, ?{}) WHERE {}",
                  kCountedColumns.size() + 1, matches_key());
  SQLite::Statement& empty = with_key(connection, kTimes, key);
  if (!empty.executeStep()) return;
  const std::string times(bytes_in(empty.getColumn(0)));
  with_key(connection, kPrune, key).exec();
  if (times.empty() || key[index_in_key("followed")] != 0) return;
  SQLite::Statement& hand_over = with_key(connection, kHandOver, twin_of(key));
  hand_over.bind(static_cast<int>(key.size()) + 1, times.data(), static_cast<int>(times.size()));
  hand_over.exec();
}

}  // namespace

void TaskTotals::time(const TaskRow& task, const TaskLabels& labels, std::int64_t sign) {
  const std::int64_t type = task[TaskField::of(TaskText::Type)];
  if (task[TaskField::Live] != 0 || type == kNull) return;
  const TaskSteps steps = steps_of(transitions_of(task));
  changes_[key_of(task)].times.add(steps, type == labels.actor_task, sign);

  if (type == labels.driver_task) return;
  const std::int64_t time_ms = steps.ended - steps.ended % kShortestTaskStepMs;
  TaskStep& step = steps_[{time_ms, value_or_zero(task, TaskField::of(TaskText::JobId))}];
  step.time_ms = time_ms;
  if ((kinds(task.kind) & kFinishedKinds) != 0) step.finished += sign;
  if (task.kind == TaskKind::Failed) step.failed += sign;
}

void TaskTotals::supersede_retired(std::span<const TaskRow> attempts, const TaskLabels& labels,
                                   std::int64_t sign) {
  const auto type_of = [](const TaskRow& row) { return row[TaskField::of(TaskText::Type)]; };
  const auto is_unknown = [](const TaskRow& row) { return row.kind == TaskKind::Unknown; };
  // A worker's report alone may be of an attempt that was retired.
  const TaskRow* first = nullptr;
  for (const TaskRow& row : attempts) {
    if (type_of(row) == kNull && !is_unknown(row)) continue;
    if (first == nullptr || row[TaskField::Attempt] < (*first)[TaskField::Attempt]) first = &row;
  }
  if (first == nullptr || (*first)[TaskField::Attempt] == 0 || is_unknown(*first) ||
      type_of(*first) == labels.constructor)
    return;
  Key key = key_of(*first);
  std::fill(key.begin() + index_in_key("error_type"), key.end(), 0);
  key[index_in_key("state")] = labels.states[kFinished];
  superseded_retired_[key] += sign;
}

void TaskTotals::flush(Connection& connection) {
  static const std::string kAdd = fmt::format(
      "INSERT INTO task_counts VALUES ({}, ?, ?, ?) ON CONFLICT DO UPDATE SET "
      "stored = stored + excluded.stored, retired = retired + excluded.retired, "
      "times = iif(excluded.times IS NULL, times, add_task_times(times, excluded.times))",
      placeholders(kCountedColumns.size()));
  for (const auto& [key, count] : superseded_retired_) {
    if (count != 0) move_retired(connection, key, count);
  }
  for (const auto& [key, change] : changes_) {
    const std::string times = change.times.pack();
    if (change.stored == 0 && change.retired == 0 && times.empty()) continue;
    SQLite::Statement& add = with_key(connection, kAdd, key);
    int next = std::ssize(key);
    add.bind(++next, change.stored);
    add.bind(++next, change.retired);
    ++next;
    times.empty() ? add.bind(next) : add.bind(next, times.data(), static_cast<int>(times.size()));
    add.exec();
  }
  for (const auto& [key, change] : changes_) {
    if (change.stored + change.retired < 0) prune_count(connection, key);
  }
  for (const auto& [time_and_job, step] : steps_) {
    if (step.finished != 0 || step.failed != 0)
      add_task_step(connection, time_and_job.second, step);
  }
  clear();
}

// Moves up to `count` retired attempts from `key` to its twin, or back if `count` is negative.
void TaskTotals::move_retired(Connection& connection, Key key, std::int64_t count) {
  static const std::string kRetired =
      fmt::format("SELECT retired FROM task_counts WHERE {}", matches_key());
  std::vector<Key> sources = {count > 0 ? key : twin_of(key)};
  // Their count may have been folded, as task_counts.h describes.
  for (const std::int64_t other : find_strings(connection, kOtherTasks)) {
    Key folded = sources.front();
    folded[index_in_key("name")] = other;
    sources.push_back(folded);
    folded[index_in_key("func_or_class_name")] = other;
    folded[index_in_key("job_id")] = 0;
    sources.push_back(folded);
  }
  std::int64_t left = std::abs(count);
  for (const Key& source : sources) {
    SQLite::Statement& found = with_key(connection, kRetired, source);
    if (!found.executeStep()) continue;
    Change& change = changes_[source];
    const std::int64_t moved =
        std::clamp<std::int64_t>(found.getColumn(0).getInt64() + change.retired, 0, left);
    change.retired -= moved;
    changes_[twin_of(source)].retired += moved;
    left -= moved;
  }
}

void TaskTotals::clear() {
  superseded_retired_.clear();
  changes_.clear();
  steps_.clear();
}

}  // namespace rayscope
