#pragma once

#include <SQLiteCpp/Exception.h>
#include <sqlite3.h>

#include <memory>
#include <string_view>

#include "store/connection.h"
#include "store/replica/row_encoding.h"

namespace rayscope {

// A statement whose values are copied as they are, which SQLiteCpp's gives no access to.
class RawStatement {
 public:
  // Only the first statement of `sql` counts.
  RawStatement(Connection& connection, std::string_view sql) {
    sqlite3* database = connection.database().getHandle();
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &prepared,
                           nullptr) != SQLITE_OK)
      throw SQLite::Exception(database);
    statement_.reset(prepared);
  }

  sqlite3_stmt* get() const { return statement_.get(); }
  // Returns whether there is a row.
  bool step() const {
    const int code = sqlite3_step(get());
    if (code != SQLITE_ROW && code != SQLITE_DONE)
      throw SQLite::Exception(sqlite3_errstr(code), code);
    return code == SQLITE_ROW;
  }
  // The current row's first `count` values, encoded.
  std::string values(int count) const {
    std::string bytes;
    for (int column = 0; column < count; ++column)
      append_value(bytes, sqlite3_column_value(get(), column));
    return bytes;
  }
  std::string values() const { return values(sqlite3_column_count(get())); }
  void reset() const { sqlite3_reset(get()); }

 private:
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_{nullptr, sqlite3_finalize};
};

}  // namespace rayscope
