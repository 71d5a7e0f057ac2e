#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/VariadicBind.h>

#include <memory>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "model/column.h"

// Code under store/ lets SQLite's exceptions pass; Store turns them into errors.
namespace rayscope {

// One thread at a time.
class Connection {
 public:
  // An empty path opens a private database in memory.
  Connection(const std::string& path, bool writable);

  SQLite::Database& database() { return database_; }
  void execute(const std::string& sql) { database_.exec(sql); }
  // The first column of the first row; 0 if that is null.
  std::int64_t number(const std::string& sql);
  // Prepared once, and reset for each use. For a fixed set of texts only.
  SQLite::Statement& prepared(const std::string& sql);
  // Ends what prepared statements are still reading, which would hold the WAL open.
  void reset_statements();
  // Statements that run past it are interrupted.
  void set_deadline(Deadline deadline) { deadline_ = deadline; }

  // The text that the strings table holds under `id`.
  std::string text_by_id(std::int64_t id);

 private:
  SQLite::Database database_;
  std::unordered_map<std::string, std::unique_ptr<SQLite::Statement>> statements_;
  Deadline deadline_ = Deadline::max();
};

void bind_value(SQLite::Statement& statement, int index, const Value& value);
Value read_value(const SQLite::Statement& statement, int index);

}  // namespace rayscope
