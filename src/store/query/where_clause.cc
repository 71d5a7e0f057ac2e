#include "store/query/where_clause.h"

#include <SQLiteCpp/Column.h>

#include "base/text.h"
#include "store/string_table.h"

namespace rayscope {

namespace {

using Encoding = ColumnSql::Encoding;

bool asks_for_values(const Filter& filter) {
  return filter.op == Operator::Equal && filter.member.empty() &&
         std::ranges::count(filter.values, Value()) == 0;
}

// INTERRUPTED is computed and never stored, so no index can find it.
bool asks_for_interrupted(const Filter& filter) {
  return std::ranges::count(filter.values, Value(std::string(kInterrupted))) > 0;
}

bool has_index_and_counts(const Filter& filter) {
  const std::string_view column =
      filter.column->name == "last_state" ? "state" : filter.column->name;
  if (column == "live") return asks_for_values(filter) && filter.values == std::vector<Value>{1};
  return asks_for_values(filter) && leads_task_index(column) &&
         std::ranges::count(kCountedColumns, column) > 0 && !asks_for_interrupted(filter);
}

bool names_few_tasks(const Filter& filter) {
  return asks_for_values(filter) &&
         (filter.column->name == "task_id" || filter.column->name == "actor_id");
}

}  // namespace

WhereClause::WhereClause(Connection& connection, const Selection& selection, ViewTime view_time,
                         Indexes indexes)
    : connection_(connection), spec_(*selection.spec), view_time_(view_time) {
  const bool is_of_tasks = spec_.resource == Resource::Tasks;
  const Filter* rarest =
      is_of_tasks && indexes == Indexes::OfRarestValue ? rarest_among(selection.filters) : nullptr;
  sql_ = visible_rows(spec_);
  for (const Filter& filter : selection.filters) {
    // A task's live children are among its children, but SQLite would go through all live tasks.
    const bool has_better_index =
        (rarest != nullptr && rarest != &filter && has_index_and_counts(filter)) ||
        (filter.column->name == "live" && selection.mentions("parent_task_id"));
    const bool use_index = indexes != Indexes::None && !has_better_index;
    sql_ += " AND " + condition(filter, use_index);
    // In an ended recording the state is an expression. The same filter on what is stored lets
    // its index be used.
    if (view_time_.interrupted && is_of_tasks && filter.column->name == "state" &&
        filter.op == Operator::Equal && !asks_for_interrupted(filter)) {
      sql_ +=
          " AND " + condition({&spec_.column("last_state"), filter.op, filter.values}, use_index);
    }
  }
}

// Returns the filter whose index leads to the fewest tasks, or null if there is no choice to make.
const Filter* WhereClause::rarest_among(const std::vector<Filter>& filters) const {
  if (const auto few = std::ranges::find_if(filters, names_few_tasks); few != filters.end())
    return &*few;
  if (std::ranges::count_if(filters, has_index_and_counts) < 2) return nullptr;
  const Filter* rarest = nullptr;
  std::int64_t fewest = 0;
  for (const Filter& filter : filters) {
    if (!has_index_and_counts(filter)) continue;
    const WhereClause alone(connection_, {&spec_, {filter}}, view_time_, Indexes::Any);
    SQLite::Statement sum(connection_.database(),
                          "SELECT sum(stored) FROM task_counts t WHERE " + alone.sql());
    alone.bind(sum);
    sum.executeStep();
    const std::int64_t count = sum.getColumn(0).getInt64();
    if (rarest != nullptr && count >= fewest) continue;
    rarest = &filter;
    fewest = count;
  }
  return rarest;
}

void WhereClause::bind(SQLite::Statement& statement) const {
  int index = 1;
  for (const Value& value : parameters_) bind_value(statement, index++, value);
}

std::string WhereClause::condition(const Filter& filter, bool use_index) {
  ColumnSql column = column_sql(spec_, *filter.column, view_time_);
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
    if (column.encoding == Encoding::Interned) {
      for (const std::int64_t id : find_strings(connection_, text))
        choices.push_back(std::to_string(id));
    } else if (column.encoding == Encoding::Binary) {
      if (from_hex(text)) choices.push_back(fmt::format("x'{}'", text));
    } else if (const auto integer = integer_in(value)) {
      choices.push_back(std::to_string(*integer));  // a partial index needs the literal
    } else if (std::holds_alternative<double>(value)) {
      choices.push_back(parameter(value));
    } else {
      choices.push_back(parameter(is_id ? to_lower(text) : std::string(text)));
    }
  }
  const bool folds_case = column.encoding == Encoding::Plain && !is_id &&
                          !filter.column->is_number() && filter.column->type != ColumnType::Bool;
  // SQLite does not see that "live IN (1)" is the condition of a partial index.
  const std::string test =
      choices.size() == 1 ? "= " + choices[0] : fmt::format("IN ({})", join(choices, ", "));
  std::string sql =
      fmt::format("{}{} {}", column.stored, folds_case ? " COLLATE NOCASE" : "", test);
  if (or_empty) {
    // task_counts has 0 where task_rows has null.
    sql += column.encoding == Encoding::Interned
               ? fmt::format(" OR ifnull({}, 0) = 0", column.stored)
               : fmt::format(" OR {} IS NULL", column.stored);
  }
  return fmt::format("({})", sql);
}

std::string WhereClause::compares(const Filter& filter, const ColumnSql& column) {
  const Value& value = filter.values.front();
  const bool is_pattern = filter.op == Operator::Matches || filter.op == Operator::NotMatches;
  const std::string_view op = is_pattern ? "REGEXP" : symbol_of(filter.op);
  if (column.encoding == Encoding::Binary && !is_pattern && from_hex(text_in(value))) {
    return fmt::format("{} {} x'{}'", column.stored, op, text_in(value));
  }
  const bool any_case = is_pattern && filter.column->type == ColumnType::Enum;
  const std::string bound =
      parameter(any_case ? Value("(?i)" + std::string(text_in(value))) : value);
  if (column.encoding == Encoding::Interned) {
    return fmt::format("{} IN (SELECT id FROM strings WHERE text {} {})", column.stored, op, bound);
  }
  return fmt::format("{} {} {}", column.readable(), op, bound);
}

std::string WhereClause::parameter(Value value) {
  parameters_.push_back(std::move(value));
  return fmt::format("?{}", parameters_.size());
}

}  // namespace rayscope
