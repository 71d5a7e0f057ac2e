#include "store/query/where_clause.h"

#include <SQLiteCpp/Column.h>

#include "base/text.h"
#include "store/query/task_conditions.h"
#include "store/string_table.h"

namespace rayscope {

WhereClause::WhereClause(Connection& connection, const Selection& selection, Searching searching)
    : connection_(connection), spec_(*selection.spec), sql_(visible_rows(spec_)) {
  if (spec_.resource == Resource::Tasks && searching != Searching::TaskCounts &&
      connection.has_task_blocks())
    tasks_ = visible_tasks();
  std::string conditions;
  for (const Filter& filter : selection.filters) {
    if (tasks_ && add_task_condition(connection, filter, *tasks_)) continue;
    conditions += " AND " + condition(filter, searching != Searching::RowsInOrder);
  }
  needs_sql_ = !conditions.empty();
  if (tasks_) {
    task_filter_number_ = connection.add_task_filter(*tasks_);
    sql_ = fmt::format("t.filter = {}", task_filter_number_);
  }
  sql_ += conditions;
}

WhereClause::~WhereClause() {
  if (tasks_) connection_.remove_task_filter(task_filter_number_);
}

void WhereClause::keep_before(std::int64_t seq) {
  if (tasks_) {
    tasks_->where({.field = TaskField::Seq, .most = seq - 1});
  } else {
    sql_ += fmt::format(" AND t.seq < {}", seq);
  }
}

void WhereClause::keep_only(std::span<const std::int64_t> seqs) {
  if (tasks_) {
    tasks_->conditions.insert(tasks_->conditions.begin(),
                              TaskCondition::one_of(TaskField::Seq, {seqs.begin(), seqs.end()}));
  } else {
    sql_ += fmt::format(" AND t.seq IN ({})", absl::StrJoin(seqs, ","));
  }
}

void WhereClause::bind(SQLite::Statement& statement) const {
  int index = 1;
  for (const Value& value : parameters_) bind_value(statement, index++, value);
}

std::string WhereClause::condition(const Filter& filter, bool use_index) {
  ColumnSql column = column_sql(spec_, *filter.column, connection_.view_time());
  if (!filter.member.empty()) {
    // A dot is part of a key, as in "ray.io/zone", or else leads into a nested object.
    column = {
        fmt::format("coalesce(json_extract({0}, {1}), json_extract({0}, {2}))", column.readable(),
                    parameter(fmt::format("$.\"{}\"", filter.member)),
                    parameter(fmt::format("$.\"{}\"", replace_all(filter.member, ".", "\".\""))))};
  }
  if (!use_index) column.stored.insert(0, "+");
  switch (filter.op) {
    case Operator::Equal:
      return equals_any(filter, column);
    case Operator::NotEqual:
      return fmt::format("{} IS NOT TRUE", equals_any(filter, column));
    case Operator::NotMatches:
      return fmt::format("({}) IS NOT TRUE", compares(filter, column));
    default:
      return compares(filter, column);
  }
}

std::string WhereClause::equals_any(const Filter& filter, const ColumnSql& column) {
  std::vector<std::string> choices;
  bool or_empty = false;
  const bool is_id = filter.column->type == ColumnType::Id;
  for (const Value& value : filter.values) {
    const std::string_view text = text_in(value);
    if (std::holds_alternative<std::monostate>(value)) or_empty = true;
    if (column.encoding == ColumnSql::Encoding::Interned) {
      for (const std::int64_t id : find_strings(connection_, text))
        choices.push_back(std::to_string(id));
    } else if (column.encoding == ColumnSql::Encoding::Binary) {
      if (from_hex(text)) choices.push_back(fmt::format("x'{}'", text));
    } else if (const auto integer = integer_in(value)) {
      choices.push_back(std::to_string(*integer));  // a partial index needs the literal
    } else if (std::holds_alternative<double>(value)) {
      choices.push_back(parameter(value));
    } else {
      choices.push_back(parameter(is_id ? to_lower(text) : std::string(text)));
    }
  }
  const bool folds_case = column.encoding == ColumnSql::Encoding::Plain && !is_id &&
                          !filter.column->is_number() && filter.column->type != ColumnType::Bool;
  // SQLite does not see that "live IN (1)" is the condition of a partial index.
  const std::string test =
      choices.size() == 1 ? "= " + choices[0] : fmt::format("IN ({})", join(choices, ", "));
  std::string sql =
      fmt::format("{}{} {}", column.stored, folds_case ? " COLLATE NOCASE" : "", test);
  if (or_empty) {
    // task_counts has 0 where a task has null.
    sql += column.encoding == ColumnSql::Encoding::Interned
               ? fmt::format(" OR ifnull({}, 0) = 0", column.stored)
               : fmt::format(" OR {} IS NULL", column.stored);
  }
  return fmt::format("({})", sql);
}

std::string WhereClause::compares(const Filter& filter, const ColumnSql& column) {
  const Value& value = filter.values.front();
  const bool is_pattern = filter.op == Operator::Matches || filter.op == Operator::NotMatches;
  const std::string_view op = is_pattern ? "REGEXP" : symbol_of(filter.op);
  if (column.encoding == ColumnSql::Encoding::Binary && !is_pattern && from_hex(text_in(value))) {
    return fmt::format("{} {} x'{}'", column.stored, op, text_in(value));
  }
  const bool any_case = is_pattern && filter.column->type == ColumnType::Enum;
  const std::string bound =
      parameter(any_case ? Value("(?i)" + std::string(text_in(value))) : value);
  if (column.encoding == ColumnSql::Encoding::Interned) {
    return fmt::format("{} IN (SELECT id FROM strings WHERE text {} {})", column.stored, op, bound);
  }
  return fmt::format("{} {} {}", column.readable(), op, bound);
}

std::string WhereClause::parameter(Value value) {
  parameters_.push_back(std::move(value));
  return fmt::format("?{}", parameters_.size());
}

}  // namespace rayscope
