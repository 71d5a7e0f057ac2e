#pragma once

#include "store/store.h"

namespace rayscope {

struct SqlRows {
  std::vector<std::string> columns;
  std::vector<Row> rows;
  bool truncated = false;
};

std::vector<std::string> sql_view_names();

// Runs one SELECT over the documented views, within bounds on rows and memory. The deadline is
// checked only between SQLite's steps, so a statement from a user goes through api/sql_process.h.
Result<SqlRows> run_user_sql(Store& store, const std::string& sql, std::int64_t max_rows,
                             Deadline deadline);

}  // namespace rayscope
