#include "store/tasks/task_totals.h"

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"

namespace rayscope {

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

void TaskTotals::flush(Connection& connection) {
  static const std::string kAdd = fmt::format(
      "INSERT INTO task_counts VALUES ({}, ?, ?, ?) ON CONFLICT DO UPDATE SET "
      "stored = stored + excluded.stored, retired = retired + excluded.retired, "
      "times = iif(excluded.times IS NULL, times, add_task_times(times, excluded.times))",
      placeholders(kCountedColumns.size()));
  static const std::string kPrune =
      fmt::format("DELETE FROM task_counts WHERE {} = ? AND stored = 0 AND retired = 0",
                  join(kCountedColumns, " = ? AND "));
  const auto with_key = [&](const std::string& sql, const Key& key) -> SQLite::Statement& {
    SQLite::Statement& statement = connection.prepared(sql);
    for (int i = 0; i < std::ssize(key); ++i) statement.bind(i + 1, key.at(i));
    return statement;
  };
  for (const auto& [key, change] : changes_) {
    const std::string times = change.times.pack();
    if (change.stored == 0 && change.retired == 0 && times.empty()) continue;
    SQLite::Statement& add = with_key(kAdd, key);
    int next = std::ssize(key);
    add.bind(++next, change.stored);
    add.bind(++next, change.retired);
    ++next;
    times.empty() ? add.bind(next) : add.bind(next, times.data(), static_cast<int>(times.size()));
    add.exec();
    if (change.stored < 0 && change.retired == 0) with_key(kPrune, key).exec();
  }
  for (const auto& [time_and_job, step] : steps_) {
    if (step.finished != 0 || step.failed != 0)
      add_task_step(connection, time_and_job.second, step);
  }
  clear();
}

void TaskTotals::clear() {
  changes_.clear();
  steps_.clear();
}

}  // namespace rayscope
