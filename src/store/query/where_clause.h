#pragma once

#include <string>
#include <vector>

#include "model/query.h"
#include "store/blocks/task_filter.h"
#include "store/connection.h"
#include "store/schema.h"

namespace rayscope {

// What a condition is for.
enum class Searching : std::uint8_t {
  Rows,
  RowsInOrder,  // SQLite scans in the sort order, and uses no filter's index
  TaskCounts,
};

// Turns filters into SQL over the table called `t`. Users' text is only ever bound. For tasks, all
// that a scan of blocks can test goes into a TaskFilter instead, which the SQL names.
class WhereClause {
 public:
  WhereClause(Connection& connection, const Selection& selection,
              Searching searching = Searching::Rows);
  ~WhereClause();
  WhereClause(const WhereClause&) = delete;
  WhereClause& operator=(const WhereClause&) = delete;

  const std::string& sql() const { return sql_; }
  void bind(SQLite::Statement& statement) const;

  void keep_before(std::int64_t seq);
  void keep_only(std::span<const std::int64_t> seqs);
  // The TaskFilter if it is the whole condition, so that a scan needs no SQL. Otherwise null.
  TaskFilter* whole_task_filter() { return tasks_ && !needs_sql_ ? &*tasks_ : nullptr; }

 private:
  std::string condition(const Filter& filter, bool use_index);
  std::string equals_any(const Filter& filter, const ColumnSql& column);
  std::string compares(const Filter& filter, const ColumnSql& column);
  std::string parameter(Value value);

  Connection& connection_;
  const ResourceSpec& spec_;
  std::string sql_;
  std::vector<Value> parameters_;
  std::optional<TaskFilter> tasks_;
  std::int64_t task_filter_number_ = 0;
  bool needs_sql_ = false;
};

}  // namespace rayscope
