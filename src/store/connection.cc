#include "store/connection.h"

#include <SQLiteCpp/Column.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/format.h"
#include "base/text.h"
#include "store/blocks/task_rows_module.h"
#include "store/query/memory_budget.h"
#include "store/query/sql_functions.h"

namespace rayscope {
namespace {

int open_flags(bool writable) {
  // Counting allocations takes a process-wide lock on each of them.
  [[maybe_unused]] static const int kConfigured = [] {
    MemoryBudget::install_allocator();
    return sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  }();
  return SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI |
         (writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
}

std::string uri_of(const std::string& path, std::string_view options) {
  if (path.empty()) return ":memory:";
  std::error_code ignored;
  std::string escaped = replace_all(std::filesystem::absolute(path, ignored).native(), "%", "%25");
  escaped = replace_all(replace_all(escaped, "?", "%3F"), "#", "%23");
  return fmt::format("file://{}?{}", escaped, options);
}

}  // namespace

Connection::Connection(const std::string& path, bool writable, std::string_view uri_options)
    : database_(uri_of(path, uri_options), open_flags(writable), 2000) {
  constexpr int kStepsBetweenChecks = 10'000;
  sqlite3_progress_handler(
      database_.getHandle(), kStepsBetweenChecks,
      [](void* deadline) { return Clock::now() > *static_cast<Deadline*>(deadline) ? 1 : 0; },
      &deadline_);
  if (path.empty()) execute("PRAGMA temp_store = MEMORY");
  // A recording may come from anyone, so code in its schema must not run.
  sqlite3_db_config(database_.getHandle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(database_.getHandle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  // Otherwise a misspelt "column" would be read as text.
  sqlite3_db_config(database_.getHandle(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  add_sql_functions(*this);
  add_task_rows_module(*this);
}

void Connection::check_deadline() const {
  if (deadline_ != Deadline::max() && Clock::now() > deadline_)
    throw SQLite::Exception("interrupted", SQLITE_INTERRUPT);
}

std::int64_t Connection::add_task_filter(const TaskFilter& filter) {
  const std::int64_t number = task_filters_.empty() ? 1 : task_filters_.rbegin()->first + 1;
  task_filters_[number] = &filter;
  return number;
}

std::int64_t Connection::number(const std::string& sql) {
  return database_.execAndGet(sql).getInt64();
}

SQLite::Statement& Connection::prepared(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) statement = std::make_unique<SQLite::Statement>(database_, sql);
  statement->tryReset();
  return *statement;
}

void Connection::reset_statements() {
  for (const auto& [sql, statement] : statements_) {
    if (statement) statement->tryReset();
  }
}

std::string Connection::text_by_id(std::int64_t id) {
  static const std::string kSql = "SELECT text FROM strings WHERE id = ?";
  SQLite::Statement& statement = prepared(kSql);
  statement.bind(1, id);
  return statement.executeStep() ? statement.getColumn(0).getString() : "";
}

bool is_damage(const SQLite::Exception& error) {
  return error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB;
}

std::string placeholders(std::size_t count) {
  return join(std::vector<std::string_view>(count, "?"), ", ");
}

void bind_value(SQLite::Statement& statement, int index, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    statement.bind(index, *text);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    statement.bind(index, *integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    statement.bind(index, *real);
  } else {
    statement.bind(index);
  }
}

std::string_view bytes_in(const SQLite::Column& column) {
  const auto* bytes = static_cast<const char*>(column.getBlob());
  return {bytes, static_cast<std::size_t>(column.getBytes())};
}

Value read_value(const SQLite::Statement& statement, int index) {
  const SQLite::Column column = statement.getColumn(index);
  switch (column.getType()) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return column.getInt64();
    case SQLITE_FLOAT:
      return column.getDouble();
    default:
      return column.getString();
  }
}

}  // namespace rayscope
