#pragma once

#include <string>
#include <vector>

#include "model/query.h"
#include "store/connection.h"
#include "store/moment.h"
#include "store/schema.h"

namespace rayscope {

// Turns filters into SQL over the table called `t`. Users' text is only ever bound.
class WhereClause {
 public:
  // With `use_indexes` off, SQLite is kept from searching by the filters, and follows the order.
  WhereClause(Connection& connection, const Selection& selection, Moment moment,
              bool use_indexes = true);

  const std::string& sql() const { return sql_; }
  void bind(SQLite::Statement& statement) const;

 private:
  std::string condition(const Filter& filter);
  std::string equals_any(const Filter& filter, const ColumnSql& column);
  std::string compares(const Filter& filter, const ColumnSql& column);
  std::string parameter(Value value);

  Connection& connection_;
  const ResourceSpec& spec_;
  Moment moment_;
  bool use_indexes_;
  std::string sql_;
  std::vector<Value> parameters_;
};

}  // namespace rayscope
