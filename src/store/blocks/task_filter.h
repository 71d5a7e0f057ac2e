#pragma once

#include <limits>
#include <vector>

#include "store/blocks/task_row.h"

namespace rayscope {

// A test of one field.
struct TaskCondition {
  TaskField::Field field = TaskField::Seq;
  std::int64_t least = kNull + 1;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> values;  // sorted; if there are any, only they pass
  bool or_null = false;
  bool is_negated = false;

  static TaskCondition one_of(TaskField::Field field, std::vector<std::int64_t> values);
  static TaskCondition is_null(TaskField::Field field) { return {field, 1, 0, {}, true}; }

  bool holds_for(std::int64_t value) const {
    const bool matches =
        value == kNull ? or_null
                       : value >= least && value <= most &&
                             (values.size() <= 1 || std::ranges::binary_search(values, value));
    return matches != is_negated;
  }
  bool operator==(const TaskCondition&) const = default;
  // Whether only values within its bounds pass.
  bool is_bounded() const { return !is_negated && !or_null; }
};

// The tasks that a scan wants. All of its parts must hold.
struct TaskFilter {
  TaskKinds kinds = kEveryKind;
  std::vector<TaskCondition> conditions;
  TaskId least_id{{kNull, kNull, kNull}};
  TaskId most_id{{~kNull, ~kNull, ~kNull}};
  std::optional<std::vector<TaskId>> ids;  // sorted

  TaskFilter& where(TaskCondition condition) {
    conditions.push_back(std::move(condition));
    return *this;
  }
  void keep_ids(std::vector<TaskId> wanted);
  bool tests_ids() const;
  bool holds_for(const TaskId& id) const {
    return id >= least_id && id <= most_id && (!ids || std::ranges::binary_search(*ids, id));
  }
};

}  // namespace rayscope
