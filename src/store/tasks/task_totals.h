#pragma once

#include <map>

#include "model/task_times.h"
#include "store/blocks/task_row.h"
#include "store/schema.h"
#include "store/tasks/task_steps.h"

namespace rayscope {

// The ids in the strings table of the texts that decide how a task is stored and counted.
struct TaskLabels {
  std::array<std::int64_t, kTaskStateNames.size()> states{};
  std::array<std::int64_t, 3> errors_of_abandoned{};
  std::int64_t actor_task = 0;
  std::int64_t driver_task = 0;
  std::int64_t constructor = 0;
};

// Gathers the changes of one transaction to task_counts and task_steps.
class TaskTotals {
 public:
  // `task` is a TaskRow or a TaskRef.
  template <typename Task>
  void count(const Task& task, std::int64_t stored, std::int64_t retired) {
    Change& change = changes_[key_of(task)];
    change.stored += stored;
    change.retired += retired;
  }
  // Adds a task's times, and its end to its step. A `sign` of -1 takes them out again.
  void time(const TaskRow& task, const TaskLabels& labels, std::int64_t sign);
  // Retention deletes finished attempts first, and Ray may run one again to remake its result. So
  // if the first of a task's stored `attempts` is not attempt 0, this counts a retired attempt of
  // the same name as superseded. A `sign` of -1 takes that back, as when attempt 0 is only late.
  void supersede_retired(std::span<const TaskRow> attempts, const TaskLabels& labels,
                         std::int64_t sign);

  void flush(Connection& connection);
  void clear();

 private:
  using Key = std::array<std::int64_t, kCountedColumns.size()>;
  struct Change {
    std::int64_t stored = 0;
    std::int64_t retired = 0;
    TaskTimes times;
  };

  template <typename Task>
  static Key key_of(const Task& task) {
    Key key{};
    std::size_t next = 0;
    for (const TaskText::Field text : kCountedTexts)
      key[next++] = value_or_zero(task, TaskField::of(text));
    key[next++] = task[TaskField::State];
    key[next++] = task[TaskField::Live];
    key[next++] = task[TaskField::Followed];
    key[next] = task[TaskField::Superseded];
    return key;
  }

  void move_retired(Connection& connection, Key key, std::int64_t count);

  std::map<Key, Change> changes_;
  std::map<Key, std::int64_t> superseded_retired_;                   // by the key that they had
  std::map<std::pair<std::int64_t, std::int64_t>, TaskStep> steps_;  // by time and job
};

}  // namespace rayscope
