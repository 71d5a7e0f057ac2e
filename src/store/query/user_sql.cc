#include "store/query/user_sql.h"

#include <re2/re2.h>
#include <sqlite3.h>

#include "base/text.h"
#include "store/connection.h"
#include "store/query/memory_budget.h"
#include "store/schema.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxMemory = 256 << 20;
constexpr std::size_t kMaxAnswerBytes = 64U << 20U;

using Views = std::vector<std::pair<std::string, std::string>>;

std::string select_list(const ResourceSpec& spec, const std::vector<const Column*>& columns,
                        const ViewTime& view_time) {
  std::vector<std::string> terms;
  for (const Column* column : columns)
    terms.push_back(
        fmt::format("{} AS {}", column_sql(spec, *column, view_time).readable(), column->name));
  return join(terms, ", ");
}

Views views_at(const ViewTime& view_time) {
  Views views;
  for (const ResourceSpec& spec : served_resources()) {
    views.emplace_back(spec.name,
                       fmt::format("SELECT {} FROM {} t WHERE {}",
                                   select_list(spec, columns_without(spec, 0), view_time),
                                   table_of(spec), visible_rows(spec)));
  }
  const ResourceSpec& tasks = spec_of(Resource::Tasks);
  const auto counted =
      columns_named(tasks, {kCountedStringColumns.begin(), kCountedStringColumns.end()});
  views.insert(
      views.end(),
      {
          {"task_totals",
           fmt::format("SELECT {}, stored + retired AS count FROM task_counts t WHERE {}",
                       select_list(tasks, counted, view_time), visible_rows(tasks))},
          {"task_transitions",
           "SELECT task_id, attempt_number, e.value ->> 'state' AS state, CAST(e.value ->> "
           "'created_ms' AS INTEGER) AS time_ms FROM tasks, json_each(tasks.events) e"},
          {"transitions", "SELECT resource, id, state, time_ms FROM state_changes"},
          {"node_samples",
           "SELECT time_ms, node_id, cpu_percent, memory_used, memory_total, disk_used, disk_free, "
           "object_store_used, spilled_bytes, gpu_percent, gpu_memory_used, gpu_memory_total FROM "
           "node_series JOIN node_rows ON seq = node"},
          {"resource_samples",
           "SELECT time_ms, node_id, resource, used, total FROM resource_series JOIN node_rows ON "
           "seq = node"},
          {"process_samples",
           "SELECT s.time_ms, process_id, pid, node_id, worker_id, actor_id, class_name, job_id, "
           "s.cpu_percent, s.memory_kib * 1024 AS memory, s.threads, s.open_files, s.read_rate, "
           "s.write_rate, s.gpu_percent, s.gpu_memory_mib * 1048576 AS gpu_memory "
           "FROM process_series s JOIN process_rows ON seq = process"},
          {"metric_samples",
           "SELECT time_ms, metric_id, name, labels, node_id, worker_id, s.value, increase, "
           "span_ms, sum_increase, bounds, bucket_increases "
           "FROM metric_series s JOIN metric_rows ON seq = metric"},
          {"object_samples", "SELECT time_ms, call_site, objects, bytes FROM object_series"},
          {"logs",
           "SELECT node_id, name, sum(size) AS size FROM log_files JOIN log_folders USING (folder) "
           "GROUP BY node_id, name"},
      });
  return views;
}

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
std::string suggest_view_column(Connection& connection, std::string_view typed,
                                const std::string& sql, const Views& views) {
  std::vector<std::string> columns;
  std::vector<std::pair<std::string_view, std::string_view>> aliases;
  for (const auto& [view, select] : views) {
    if (!RE2::PartialMatch(sql, fmt::format(R"((?i)\b{}\b)", view))) continue;
    const SQLite::Statement rows(connection.database(), "SELECT * FROM " + view);
    for (int i = 0; i < rows.getColumnCount(); ++i) {
      if (std::ranges::count(columns, rows.getColumnName(i)) == 0)
        columns.emplace_back(rows.getColumnName(i));
    }
    if (const auto spec = resolve_resource(view); spec && (*spec)->name == view)
      aliases.insert(aliases.end(), (*spec)->aliases.begin(), (*spec)->aliases.end());
  }
  // A text in double quotes is taken for a column.
  if (sql.find(fmt::format("\"{}\"", typed)) != std::string::npos &&
      !nearest(typed, std::vector<std::string_view>(columns.begin(), columns.end())))
    return " Put a text in single quotes.";
  const std::string_view name = typed.substr(typed.rfind('.') + 1);
  if (columns.empty() || std::ranges::count(columns, name) > 0) return "";
  return " " + suggest_column(name, {columns.begin(), columns.end()}, aliases);
}

Error explain(Connection& connection, const SQLite::Exception& error, const std::string& sql,
              const Views& views) {
  const std::string_view message = error.what();
  if (error.getErrorCode() == SQLITE_AUTH || message.starts_with("cannot modify") ||
      message.ends_with("may not be modified"))
    return invalid("only SELECT can be run.");
  if (error.getErrorCode() == SQLITE_NOMEM)
    return invalid("the query needs more than {} MiB. Narrow it.", kMaxMemory >> 20);
  if (constexpr std::string_view kNoTable = "no such table: "; message.starts_with(kNoTable)) {
    std::vector<std::string_view> names;
    for (const auto& [name, select] : views) names.push_back(name);
    return invalid("{}. {}", message, suggest(message.substr(kNoTable.size()), names));
  }
  if (constexpr std::string_view kNoColumn = "no such column: "; message.starts_with(kNoColumn)) {
    return invalid("{}.{}", message,
                   suggest_view_column(connection, message.substr(kNoColumn.size()), sql, views));
  }
  return invalid("{}.", message);
}

}  // namespace

std::vector<std::string> sql_view_names() {
  const Views views = views_at({});
  const auto names = views | std::views::keys;
  return {names.begin(), names.end()};
}

Result<SqlRows> run_user_sql(Store& store, const std::string& sql, std::int64_t max_rows,
                             Deadline deadline) {
  Result<SqlRows> result;
  // The views disappear when the read's transaction is rolled back.
  TRY(store.read_on_own_connection(deadline, [&](Reader& reader) {
    const Views views = views_at(reader.view_time());
    for (const auto& [name, select] : views)
      reader.connection().execute(fmt::format("CREATE TEMP VIEW {} AS {}", name, select));
    // Their first use sets them up, which the authorizer would take for a write.
    reader.connection().execute(
        "SELECT 1 FROM json_each('[]'), json_tree('[]'), task_rows LIMIT 0");
    try {
      result = run(reader.connection(), sql, max_rows);
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() == SQLITE_INTERRUPT || error.getErrorCode() == SQLITE_CORRUPT) throw;
      result = explain(reader.connection(), error, sql, views);
    }
  }));
  return result;
}

}  // namespace rayscope
