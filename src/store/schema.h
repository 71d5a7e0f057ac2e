#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/resource.h"
#include "model/task.h"
#include "store/query/view_time.h"

namespace rayscope {

class Connection;

// task_counts has one row for each combination of these texts, state and three flags. It changes in
// the same transaction as the tasks.
inline constexpr std::array kCountedTexts = {TaskText::Name, TaskText::Function, TaskText::Type,
                                             TaskText::JobId, TaskText::ErrorType};
// The key of task_counts.
inline constexpr auto kCountedColumns = [] {
  std::array<std::string_view, kCountedTexts.size() + 4> columns;
  std::size_t next = 0;
  for (const TaskText::Field text : kCountedTexts) columns[next++] = TaskText::kColumns[text];
  for (const char* name : {"state", "live", "followed", "superseded"}) columns[next++] = name;
  return columns;
}();
// The part of that key which holds ids of the strings table, that is, all but the flags.
inline constexpr auto kCountedStringColumns =
    std::span(kCountedColumns).first<kCountedTexts.size() + 1>();

// The time series. Rows are appended in the order of their `time_ms`.
inline constexpr std::array kSeriesTables = {"node_series",    "resource_series", "object_series",
                                             "process_series", "metric_series",   "state_changes"};

// A task's `live` is 1 or 0, or this value if its worker dropped the events that would tell.
// Recordings store this number and the next, so they must never change.
inline constexpr std::int64_t kOutcomeUnknown = 2;
// The id of kInterrupted in the strings table.
inline constexpr std::int64_t kInterruptedId = 1;

// A store that answers only one query is faster without indexes. See migrations/migration.h before
// changing the schema.
void create_schema(Connection& connection, bool with_indexes);

std::string table_of(const ResourceSpec& spec);

struct SchemaColumn {
  std::string name;
  std::string type;
};
// The columns that a table of the connection's main database has. An upgraded file may have them in
// another order than a new one, so statements on the tables of resources must name their columns.
std::vector<SchemaColumn> columns_of_table(Connection& connection, const std::string& table);

// How a column is read in SQL.
struct ColumnSql {
  enum class Encoding : std::uint8_t {
    Plain,
    Interned,  // an id in the strings table
    Binary,    // the bytes of a hex id
  };

  std::string stored;
  Encoding encoding = Encoding::Plain;

  // An expression for the value as users see it.
  std::string readable() const;
};

// The SQL that these two return refers to the resource's table as `t`.
ColumnSql column_sql(const ResourceSpec& spec, const Column& column, const ViewTime& view_time);
// The condition for the rows that users see. A task is shown once its definition has arrived.
std::string_view visible_rows(const ResourceSpec& spec);

}  // namespace rayscope
