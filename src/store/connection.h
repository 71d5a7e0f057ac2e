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

// Only one thread may use a connection at a time.
class Connection {
 public:
  // An empty path opens a private database in memory.
  // `uri_options` are the parameters of an SQLite URI, such as "immutable=1".
  Connection(const std::string& path, bool writable, std::string_view uri_options = {});

  SQLite::Database& database() { return database_; }
  void execute(const std::string& sql) { database_.exec(sql); }
  // The first column of the first row; 0 if that is null.
  std::int64_t number(const std::string& sql);
  // Returns a cached statement, ready to run. The cache is never trimmed, so `sql` must come from a
  // fixed set of texts.
  SQLite::Statement& prepared(const std::string& sql);
  // Ends what prepared statements are still reading, which would hold the WAL open.
  void reset_statements();
  // Statements that run past the deadline are interrupted.
  void set_deadline(Deadline deadline) { deadline_ = deadline; }

  // The text that the strings table holds under `id`.
  std::string text_by_id(std::int64_t id);

 private:
  SQLite::Database database_;
  std::unordered_map<std::string, std::unique_ptr<SQLite::Statement>> statements_;
  Deadline deadline_ = Deadline::max();
};

struct ReadConnection {
  std::unique_ptr<Connection> connection;
  // False if it does without SQLite's locks. It then must not be used once a server writes the
  // file.
  bool sees_writers = true;
};

// Whether the error means that the database file is corrupt.
bool is_damage(const SQLite::Exception& error);

// Returns "?, ?, ?" for 3.
std::string placeholders(std::size_t count);
void bind_value(SQLite::Statement& statement, int index, const Value& value);
Value read_value(const SQLite::Statement& statement, int index);

}  // namespace rayscope
