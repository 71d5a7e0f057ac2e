#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

// Users' SQL runs in a process of its own, which is killed at the deadline. SQLite can be
// interrupted only between steps, and one call of instr, replace, LIKE, trim or json_patch can
// take hours.
namespace rayscope {

class Store;

// The hidden command of this executable that calls answer_sql_for_parent().
inline constexpr const char* kSqlProcessCommand = "sql-process";

struct SqlAnswer {
  std::string columns_json;
  std::string rows_json;
  std::int64_t row_count = 0;
  bool truncated = false;
};

Result<SqlAnswer> run_sql_in_child(Store& store, const std::string& sql, std::int64_t max_rows,
                                   Deadline deadline);

// Returns the exit code.
Result<int> answer_sql_for_parent(const std::vector<std::string>& words);

std::vector<std::string> names_of_sql_views();

}  // namespace rayscope
