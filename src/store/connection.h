#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/VariadicBind.h>

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "model/column.h"
#include "store/query/view_time.h"

// Code under store/ lets SQLite's exceptions pass; Store turns them into errors.
namespace rayscope {

class ChangeTracker;
class TaskIdIndex;
struct TaskFilter;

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
  // Throws what an interrupted statement does, if the deadline has passed.
  void check_deadline() const;

  // The text that the strings table holds under `id`.
  std::string text_by_id(std::int64_t id);

  // Null unless the rows that this connection writes are being archived.
  const std::shared_ptr<ChangeTracker>& change_tracker() const { return change_tracker_; }
  void keep_change_tracker(std::shared_ptr<ChangeTracker> tracker) {
    change_tracker_ = std::move(tracker);
  }

  // The rest is what a scan of tasks needs to know, also when SQL starts it.

  const ViewTime& view_time() const { return view_time_; }
  void set_view_time(ViewTime view_time) { view_time_ = view_time; }
  // False for a recording of format 1, which has a table of tasks instead.
  bool has_task_blocks() const { return has_task_blocks_; }
  void set_has_task_blocks(bool has) { has_task_blocks_ = has; }
  // Null if no writer in this process keeps one for the database.
  const std::shared_ptr<TaskIdIndex>& task_ids() const { return task_ids_; }
  void use_task_ids(std::shared_ptr<TaskIdIndex> ids) { task_ids_ = std::move(ids); }
  // SQL names a filter by its number. The filter must last until it is removed.
  std::int64_t add_task_filter(const TaskFilter& filter);
  void remove_task_filter(std::int64_t number) { task_filters_.erase(number); }
  const TaskFilter& task_filter(std::int64_t number) const { return *task_filters_.at(number); }

 private:
  std::shared_ptr<ChangeTracker> change_tracker_;  // outlives the database, which calls it
  SQLite::Database database_;
  std::unordered_map<std::string, std::unique_ptr<SQLite::Statement>> statements_;
  Deadline deadline_ = Deadline::max();
  ViewTime view_time_;
  bool has_task_blocks_ = true;
  std::shared_ptr<TaskIdIndex> task_ids_;
  std::map<std::int64_t, const TaskFilter*> task_filters_;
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
// Valid until the statement moves on.
std::string_view bytes_in(const SQLite::Column& column);
Value read_value(const SQLite::Statement& statement, int index);

}  // namespace rayscope
