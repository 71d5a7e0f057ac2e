#include "store/query/task_conditions.h"

#include <SQLiteCpp/Column.h>

#include <cmath>

#include "base/format.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/string_table.h"

namespace rayscope {
namespace {

bool is_equality(Operator op) {
  return op == Operator::Equal || op == Operator::NotEqual;
}

bool is_pattern(Operator op) {
  return op == Operator::Matches || op == Operator::NotMatches;
}

bool asks_for_null(const Filter& filter) {
  return std::ranges::count(filter.values, Value()) > 0;
}

TaskKinds kinds_in_state(std::string_view typed) {
  const std::string state = to_upper(typed);
  if (state == "FINISHED") return kFinishedKinds;
  if (state == "FAILED") return kFailedKinds;
  if (state == kInterrupted) return kLiveKinds;
  const bool is_queued = state == kTaskStateNames[kSubmitted] || state == kTaskStateNames[kReady];
  return kinds(is_queued ? TaskKind::Queued : TaskKind::Started);
}

// The kinds of block in which a visible task may meet the condition.
TaskKinds kinds_meeting(const TaskCondition& condition, const Filter& filter) {
  TaskKinds possible = 0;
  switch (condition.field) {
    case TaskField::Live:
      return (condition.holds_for(1) ? kLiveKinds : 0) | (condition.holds_for(0) ? ~kLiveKinds : 0);
    case TaskField::Attempt:
    case TaskField::Superseded:
      return condition.holds_for(0) ? kEveryKind : ~kinds(TaskKind::Finished);
    case TaskField::Retried:
      return condition.holds_for(0) ? kEveryKind : kinds(TaskKind::Retried, TaskKind::Abandoned);
    case TaskField::State:
    case TaskField::ShownState:
      if (filter.op != Operator::Equal) return kEveryKind;
      for (const Value& state : filter.values) possible |= kinds_in_state(text_in(state));
      return possible;
    default:
      return kEveryKind;
  }
}

TaskCondition text_condition(Connection& connection, TaskField::Field field, const Filter& filter) {
  std::vector<std::int64_t> ids;
  if (is_equality(filter.op)) {
    for (const Value& value : filter.values)
      std::ranges::copy(find_strings(connection, text_in(value)), std::back_inserter(ids));
    return TaskCondition::one_of(field, std::move(ids));
  }
  SQLite::Statement texts(connection.database(),
                          fmt::format("SELECT id FROM strings WHERE text {} ?",
                                      is_pattern(filter.op) ? "REGEXP" : symbol_of(filter.op)));
  const bool any_case = is_pattern(filter.op) && filter.column->type == ColumnType::Enum;
  texts.bind(1, fmt::format("{}{}", any_case ? "(?i)" : "", text_in(filter.values.front())));
  while (texts.executeStep()) ids.push_back(texts.getColumn(0).getInt64());
  return TaskCondition::one_of(field, std::move(ids));
}

// The integers just below and above a number, which are the same if it is whole. Nothing if it is
// not a number, or is so large that 1 cannot safely be added to it.
std::optional<std::pair<std::int64_t, std::int64_t>> integers_around(const Value& value) {
  constexpr double kLargest = 1e18;
  const std::optional<double> number = number_in(value);
  if (!number || !(std::abs(*number) < kLargest)) return std::nullopt;
  if (const auto integer = integer_in(value)) return std::pair(*integer, *integer);
  return std::pair(static_cast<std::int64_t>(std::floor(*number)),
                   static_cast<std::int64_t>(std::ceil(*number)));
}

std::optional<TaskCondition> number_condition(TaskField::Field field, const Filter& filter) {
  if (is_pattern(filter.op)) return std::nullopt;
  if (is_equality(filter.op)) {
    std::vector<std::int64_t> values;
    for (const Value& value : filter.values) {
      if (value == Value()) continue;
      const auto around = integers_around(value);
      if (!around) return std::nullopt;
      if (around->first == around->second) values.push_back(around->first);
    }
    return TaskCondition::one_of(field, std::move(values));
  }
  const auto around = integers_around(filter.values.front());
  if (!around) return std::nullopt;
  const auto [below, above] = *around;
  TaskCondition condition{field};
  if (filter.op == Operator::Less) condition.most = above - 1;
  if (filter.op == Operator::LessOrEqual) condition.most = below;
  if (filter.op == Operator::Greater) condition.least = below + 1;
  if (filter.op == Operator::GreaterOrEqual) condition.least = above;
  return condition;
}

bool add_id_condition(const Filter& filter, TaskFilter& tasks) {
  std::vector<TaskId> ids;
  for (const Value& value : filter.values) {
    if (const auto id = TaskId::of(from_hex(text_in(value)).value_or(""))) ids.push_back(*id);
  }
  if (filter.op == Operator::Equal) {
    tasks.keep_ids(std::move(ids));
    return true;
  }
  if (ids.empty()) return false;
  if (filter.op == Operator::Greater || filter.op == Operator::GreaterOrEqual)
    tasks.least_id = std::max(tasks.least_id, ids.front());
  if (filter.op == Operator::Less || filter.op == Operator::LessOrEqual)
    tasks.most_id = std::min(tasks.most_id, ids.front());
  return filter.op == Operator::GreaterOrEqual || filter.op == Operator::LessOrEqual;
}

}  // namespace

TaskFilter visible_tasks() {
  return {.kinds = kEveryKind & ~kinds(TaskKind::Unknown),
          .conditions = {{TaskField::of(TaskText::Type)}}};
}

bool add_task_condition(Connection& connection, const Filter& filter, TaskFilter& tasks) {
  if (filter.column->name == "task_id") return add_id_condition(filter, tasks);
  std::optional<TaskField::Field> field = TaskField::of_column(filter.column->name);
  if (!field || !filter.member.empty()) return false;
  if (field == TaskField::ShownState && !connection.view_time().interrupted)
    field = TaskField::State;
  std::optional<TaskCondition> condition = TaskField::is_text(*field)
                                               ? text_condition(connection, *field, filter)
                                               : number_condition(*field, filter);
  if (!condition) return false;
  condition->or_null = is_equality(filter.op) && asks_for_null(filter);
  condition->is_negated = filter.op == Operator::NotEqual || filter.op == Operator::NotMatches;
  tasks.kinds &= kinds_meeting(*condition, filter);
  tasks.where(*std::move(condition));
  return true;
}

}  // namespace rayscope
