#pragma once

#include <array>
#include <string>
#include <string_view>

#include "model/resource.h"

namespace rayscope {

class Connection;

// The task columns by which task_counts is kept, in the same transaction as the tasks.
inline constexpr std::array<std::string_view, 7> kCountedColumns = {
    "name", "func_or_class_name", "type", "job_id", "error_type", "state", "live"};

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

// The resource's table is called `t`. `now` is an expression for the time in Unix milliseconds.
ColumnSql column_sql(const ResourceSpec& spec, const Column& column, std::string_view now);

}  // namespace rayscope
