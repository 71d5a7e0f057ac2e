#include "store/query/user_sql.h"

#include <re2/re2.h>
#include <sqlite3.h>

#include "base/text.h"
#include "store/connection.h"
#include "store/query/memory_budget.h"
#include "store/query/sql_views.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxMemory = 256 << 20;
constexpr std::size_t kMaxAnswerBytes = 64U << 20U;

using Views = std::vector<SqlView>;

int authorize(void*, int action, const char*, const char* function, const char*, const char*) {
  if (action == SQLITE_FUNCTION) {
    const std::string name = to_lower(function);
    return name == "load_extension" || name.starts_with("fts") ? SQLITE_DENY : SQLITE_OK;
  }
  return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE
             ? SQLITE_OK
             : SQLITE_DENY;
}

// Allows only SELECT while it exists. The restriction must end, because a store in memory writes
// through the same connection.
class ReadOnlyScope {
 public:
  explicit ReadOnlyScope(sqlite3* database) : database_(database) {
    sqlite3_set_authorizer(database_, authorize, nullptr);
  }
  ReadOnlyScope(const ReadOnlyScope&) = delete;
  ReadOnlyScope& operator=(const ReadOnlyScope&) = delete;
  ~ReadOnlyScope() { sqlite3_set_authorizer(database_, nullptr, nullptr); }

 private:
  sqlite3* database_;
};

Status check_is_one_select(sqlite3* database, const std::string& sql) {
  int statements = 0;
  for (const char* rest = sql.c_str(); *rest != '\0';) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database, rest, -1, &statement, &rest) != SQLITE_OK)
      throw SQLite::Exception(database);
    const bool only_reads = sqlite3_stmt_readonly(statement) != 0;
    statements += statement != nullptr ? 1 : 0;
    sqlite3_finalize(statement);
    if (!only_reads) return invalid("only SELECT can be run.");
  }
  if (statements != 1) return invalid("give one SELECT statement, not {}.", statements);
  return {};
}

Result<SqlRows> run(Connection& connection, const std::string& sql, std::int64_t max_rows) {
  const ReadOnlyScope read_only(connection.database().getHandle());
  const MemoryBudget budget(kMaxMemory);
  TRY(check_is_one_select(connection.database().getHandle(), sql));
  SQLite::Statement statement(connection.database(), sql);
  SqlRows result;
  for (int i = 0; i < statement.getColumnCount(); ++i)
    result.columns.emplace_back(statement.getColumnName(i));
  std::size_t bytes = 0;
  while (statement.executeStep()) {
    Row row;
    for (int i = 0; i < statement.getColumnCount(); ++i) {
      Value& value = row.emplace_back(read_value(statement, i));
      if (statement.getColumn(i).isBlob()) value = to_hex(text_in(value));
      bytes += sizeof(Value) + text_in(value).size();
    }
    result.truncated = std::ssize(result.rows) == max_rows || bytes > kMaxAnswerBytes;
    if (result.truncated) break;
    result.rows.push_back(std::move(row));
  }
  return result;
}

// Chooses among the columns of the views that the query names.
std::string suggest_view_column(std::string_view typed, const std::string& sql,
                                const Views& views) {
  std::vector<std::string_view> columns;
  std::vector<std::pair<std::string_view, std::string_view>> aliases;
  for (const SqlView& view : views) {
    if (!RE2::PartialMatch(sql, fmt::format(R"((?i)\b{}\b)", view.name))) continue;
    for (const Column& column : view.columns) {
      if (std::ranges::count(columns, column.name) == 0) columns.push_back(column.name);
    }
    if (const auto spec = resolve_resource(view.name); spec && (*spec)->name == view.name)
      aliases.insert(aliases.end(), (*spec)->aliases.begin(), (*spec)->aliases.end());
  }
  // A text in double quotes is taken for a column.
  if (sql.find(fmt::format("\"{}\"", typed)) != std::string::npos && !nearest(typed, columns))
    return " Put a text in single quotes.";
  const std::string_view name = typed.substr(typed.rfind('.') + 1);
  if (columns.empty() || std::ranges::count(columns, name) > 0) return "";
  return " " + suggest_column(name, columns, aliases);
}

Error explain(const SQLite::Exception& error, const std::string& sql, const Views& views) {
  const std::string_view message = error.what();
  if (error.getErrorCode() == SQLITE_AUTH || message.starts_with("cannot modify") ||
      message.ends_with("may not be modified"))
    return invalid("only SELECT can be run.");
  if (error.getErrorCode() == SQLITE_NOMEM)
    return invalid("the query needs more than {} MiB. Narrow it.", kMaxMemory >> 20);
  if (constexpr std::string_view kNoTable = "no such table: "; message.starts_with(kNoTable)) {
    std::vector<std::string_view> names;
    for (const SqlView& view : views) names.push_back(view.name);
    return invalid("{}. {}", message, suggest(message.substr(kNoTable.size()), names));
  }
  if (constexpr std::string_view kNoColumn = "no such column: "; message.starts_with(kNoColumn)) {
    return invalid("{}.{}", message,
                   suggest_view_column(message.substr(kNoColumn.size()), sql, views));
  }
  return invalid("{}.", message);
}

}  // namespace

std::vector<std::string> sql_view_names() {
  std::vector<std::string> names;
  for (const SqlView& view : sql_views({})) names.emplace_back(view.name);
  return names;
}

Result<SqlRows> run_user_sql(Store& store, const std::string& sql, std::int64_t max_rows,
                             Deadline deadline) {
  Result<SqlRows> result;
  TRY(store.read_on_own_connection(deadline, [&](Reader& reader) {
    const Views views = create_sql_views(reader);
    // Their first use sets them up, which the authorizer would take for a write.
    reader.connection().execute(
        "SELECT 1 FROM json_each('[]'), json_tree('[]'), task_rows LIMIT 0");
    try {
      result = run(reader.connection(), sql, max_rows);
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() == SQLITE_INTERRUPT || error.getErrorCode() == SQLITE_CORRUPT) throw;
      result = explain(error, sql, views);
    }
  }));
  return result;
}

}  // namespace rayscope
