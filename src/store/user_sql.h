#pragma once

#include "store/store.h"

namespace rayscope {

struct SqlRows {
  std::vector<std::string> columns;
  std::vector<Row> rows;
  bool truncated = false;
};

// Runs one SELECT over the documented views, within bounds on time, rows and memory.
Result<SqlRows> run_user_sql(Store& store, const std::string& sql, std::int64_t max_rows,
                             Deadline deadline);

}  // namespace rayscope
