#pragma once

#include <array>
#include <string>
#include <string_view>

#include "model/resource.h"
#include "store/query/view_time.h"

namespace rayscope {

class Connection;

// The task columns by which task_counts is kept, in the same transaction as the tasks.
inline constexpr std::array<std::string_view, 7> kCountedColumns = {
    "name", "func_or_class_name", "type", "job_id", "error_type", "state", "live"};

// These only grow, and each row has a `time_ms`.
inline constexpr std::array kSeriesTables = {"node_series", "resource_series", "object_series",
                                             "state_changes"};

// `live` is 1 or 0, or this for an attempt whose worker dropped events that would tell.
inline constexpr std::int64_t kOutcomeUnknown = 2;
// The id of kInterrupted in the strings table.
inline constexpr std::int64_t kInterruptedId = 1;

// Indexes pay only when a store is asked more than once.
void create_schema(Connection& connection, bool with_indexes);

std::string table_of(const ResourceSpec& spec);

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

// In both, the resource's table is called `t`.
ColumnSql column_sql(const ResourceSpec& spec, const Column& column, const ViewTime& view_time);
// A task is shown once its definition has arrived.
std::string_view visible_rows(const ResourceSpec& spec);

}  // namespace rayscope
