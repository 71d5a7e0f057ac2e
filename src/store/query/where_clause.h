#pragma once

#include <string>
#include <vector>

#include "model/query.h"
#include "store/connection.h"
#include "store/query/view_time.h"
#include "store/schema.h"

namespace rayscope {

// Which of the filters' indexes SQLite may search by.
enum class Indexes : std::uint8_t {
  // Only that of the most selective filter. SQLite has no statistics here, and might otherwise
  // search by a state that millions of tasks have.
  OfRarestValue,
  Any,
  None,  // SQLite scans in the sort order instead
};

// Turns filters into SQL over the table called `t`. Users' text is only ever bound.
class WhereClause {
 public:
  WhereClause(Connection& connection, const Selection& selection, ViewTime view_time,
              Indexes indexes = Indexes::OfRarestValue);

  const std::string& sql() const { return sql_; }
  void bind(SQLite::Statement& statement) const;

 private:
  const Filter* rarest_among(const std::vector<Filter>& filters) const;
  std::string condition(const Filter& filter, bool use_index);
  std::string equals_any(const Filter& filter, const ColumnSql& column);
  std::string compares(const Filter& filter, const ColumnSql& column);
  std::string parameter(Value value);

  Connection& connection_;
  const ResourceSpec& spec_;
  ViewTime view_time_;
  std::string sql_;
  std::vector<Value> parameters_;
};

}  // namespace rayscope
