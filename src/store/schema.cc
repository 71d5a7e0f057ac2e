#include "store/schema.h"

#include <algorithm>

#include "base/text.h"
#include "model/task.h"
#include "store/blocks/block_table.h"
#include "store/connection.h"
#include "store/string_table.h"

namespace rayscope {
namespace {

// `seq` grows in the order of creation and is never reused, so it serves both "newest first" and
// paging. `scope` is the node that a row came from, for the resources that nodes report.
std::string row_table(const ResourceSpec& spec) {
  std::string columns;
  for (const Column& column : spec.columns) {
    if (column.has(column_flags::kComputed)) continue;
    const bool is_integer = column.is_number() || column.type == ColumnType::Bool;
    columns +=
        fmt::format(", {} {}", column.name,
                    column.type == ColumnType::Real ? "REAL" : (is_integer ? "INTEGER" : "TEXT"));
  }
  return fmt::format(
      "CREATE TABLE {} (seq INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, "
      "key TEXT NOT NULL, digest INTEGER NOT NULL, read_ns INTEGER NOT NULL{}, "
      "UNIQUE (scope, key));",
      table_of(spec), columns);
}

// `times` is a packed TaskTimes. A row of task_steps counts the attempts that ended in the second
// that begins at `time_ms`, or in a longer step once it is old.
std::string task_tables() {
  return fmt::format(
      "CREATE TABLE strings (id INTEGER PRIMARY KEY, folded_hash INTEGER NOT NULL, "
      "text TEXT NOT NULL);"
      "CREATE INDEX strings_by_hash ON strings (folded_hash);{}"
      "CREATE TABLE task_counts ({} INTEGER, stored INTEGER NOT NULL, retired INTEGER NOT NULL, "
      "times BLOB, PRIMARY KEY ({})) WITHOUT ROWID;"
      "CREATE TABLE task_steps (time_ms INTEGER, job_id INTEGER, finished INTEGER, failed INTEGER, "
      "PRIMARY KEY (time_ms, job_id)) WITHOUT ROWID;",
      kBlockTables, join(kCountedColumns, " INTEGER, "), join(kCountedColumns, ", "));
}

constexpr std::string_view kMetadataTables =
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE migrations (name TEXT PRIMARY KEY) WITHOUT ROWID;";

// `node` holds the `seq` of a row in node_rows, and `process` and `metric` likewise.
constexpr std::string_view kHistoryTables =
    "CREATE TABLE state_changes (time_ms INTEGER, resource TEXT, id TEXT, state TEXT);"
    "CREATE TABLE node_series (time_ms INTEGER, node INTEGER, cpu_percent INTEGER, memory_used "
    "INTEGER, "
    "memory_total INTEGER, disk_used INTEGER, disk_free INTEGER, object_store_used INTEGER, "
    "spilled_bytes INTEGER, gpu_percent INTEGER, gpu_memory_used INTEGER, gpu_memory_total "
    "INTEGER);"
    "CREATE TABLE resource_series (time_ms INTEGER, node INTEGER, resource TEXT, used REAL, total "
    "REAL);"
    "CREATE TABLE process_series (time_ms INTEGER, process INTEGER, cpu_percent INTEGER, "
    "memory_kib INTEGER, threads INTEGER, open_files INTEGER, read_rate INTEGER, write_rate "
    "INTEGER, "
    "gpu_percent INTEGER, gpu_memory_mib INTEGER);"
    "CREATE TABLE metric_series (time_ms INTEGER, metric INTEGER, value REAL, increase REAL, "
    "span_ms INTEGER, sum_increase REAL, bucket_increases TEXT);"
    "CREATE TABLE object_series (time_ms INTEGER, call_site TEXT, objects INTEGER, bytes INTEGER);"
    "CREATE TABLE log_folders (node_id TEXT PRIMARY KEY, folder TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE log_files (id INTEGER PRIMARY KEY, folder TEXT, stream TEXT, name TEXT, size "
    "INTEGER);"
    "CREATE TABLE log_chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER, offset INTEGER, "
    "size INTEGER, time_ms INTEGER, packed BLOB);";

// Even a store for one query needs these, as each row of a list may look up its processes or its
// metrics.
constexpr std::string_view kJoinIndexes =
    "CREATE INDEX processes_by_worker ON process_rows (worker_id);"
    "CREATE INDEX metrics_by_subject ON metric_rows (library, subject);"
    "CREATE INDEX samples_by_metric ON metric_series (metric, time_ms);";

constexpr std::string_view kIndexes =
    "CREATE INDEX processes_live ON process_rows (node_id) WHERE live = 1;"
    "CREATE INDEX processes_by_id ON process_rows (process_id);"
    "CREATE INDEX metrics_live ON metric_rows (worker_id, node_id) WHERE live = 1;"
    "CREATE INDEX datasets_live ON dataset_rows (live) WHERE live = 1;"
    "CREATE INDEX operators_live ON operator_rows (live) WHERE live = 1;"
    "CREATE INDEX trials_live ON trial_rows (live) WHERE live = 1;"
    "CREATE INDEX findings_live ON finding_rows (live) WHERE live = 1;"
    "CREATE INDEX reports_by_finding ON report_rows (finding_id);"
    "CREATE INDEX log_files_by_stream ON log_files (folder, stream);"
    "CREATE INDEX log_files_by_name ON log_files (folder, name);"
    "CREATE INDEX log_chunks_by_file ON log_chunks (file, offset, size);"
    "CREATE INDEX actors_by_id ON actor_rows (actor_id);"
    "CREATE INDEX actors_by_state ON actor_rows (state, class_name);"
    "CREATE INDEX nodes_by_id ON node_rows (node_id);"
    "CREATE INDEX workers_by_id ON worker_rows (worker_id);"
    "CREATE INDEX drivers_by_id ON driver_rows (job_id);";

ColumnSql task_column_sql(std::string_view name) {
  if (name == "task_id") return {"t.task_id", ColumnSql::Encoding::Binary};
  if (name == "events") return {"task_events(t.transitions)"};
  if (name == "profiling_data") {
    return {
        "task_profile(t.task_id, t.spans, t.profile_component_type, t.profile_component_id, "
        "t.profile_node_ip)"};
  }
  if (name == "task_log_info") {
    return {
        "nullif(task_log_info(t.stdout_file, t.stderr_file, t.stdout_start, t.stdout_end, "
        "t.stderr_start, t.stderr_end), '{}')"};
  }
  if (name == "exception_type" || name == "exception_site" || name == "whole_traceback") {
    return {fmt::format(
        "iif(t.error_type IS NULL, NULL, task_{}(t.error_type, t.error_message, t.spans))", name)};
  }
  if (name == "retried") return {"(ifnull(t.error_type, 0) > 0 AND t.followed)"};
  const bool interned = name == "state" || std::ranges::count(TaskText::kColumns, name) > 0;
  return {fmt::format("t.{}", name),
          interned ? ColumnSql::Encoding::Interned : ColumnSql::Encoding::Plain};
}

ColumnSql process_figure_sql(const ResourceSpec& spec, std::string_view name) {
  const bool is_task = spec.resource == Resource::Tasks;
  const bool is_peak = name.starts_with("peak_");
  const bool is_own = is_peak || name.starts_with("open_files");
  const std::string figure = fmt::format(
      "(SELECT {}(p.{}) FROM process_rows p WHERE p.worker_id = {}{}{})", is_own ? "max" : "sum",
      name, is_task ? task_column_sql("worker_id").readable() : "t.worker_id",
      is_own ? " AND p.kind != 'CHILD'" : "", is_peak ? "" : " AND p.live");
  if (is_task)
    return {fmt::format("iif(t.live = 1 AND t.start_time_ms IS NOT NULL, {}, NULL)", figure)};
  return {is_peak ? figure : fmt::format("iif(t.live, {}, NULL)", figure)};
}

}  // namespace

void create_schema(Connection& connection, bool with_indexes) {
  std::string sql = fmt::format("BEGIN;{}{}{}", task_tables(), kMetadataTables, kHistoryTables);
  for (const ResourceSpec& spec : all_resources()) {
    if (spec.resource != Resource::Tasks) sql += row_table(spec);
  }
  sql += kJoinIndexes;
  if (with_indexes) sql += kIndexes;
  connection.execute(sql);
  StringTable(connection).intern(kInterrupted);
  connection.reset_statements();
  connection.execute("COMMIT");
}

std::string table_of(const ResourceSpec& spec) {
  const std::size_t plural_ending = spec.name.ends_with("sses") ? 2 : 1;
  return fmt::format("{}_rows", spec.name.substr(0, spec.name.size() - plural_ending));
}

std::vector<SchemaColumn> columns_of_table(Connection& connection, const std::string& table) {
  SQLite::Statement& rows =
      connection.prepared("SELECT name, type FROM pragma_table_info(?, 'main')");
  rows.bind(1, table);
  std::vector<SchemaColumn> columns;
  while (rows.executeStep())
    columns.push_back({rows.getColumn("name").getString(), rows.getColumn("type").getString()});
  return columns;
}

std::string ColumnSql::readable() const {
  switch (encoding) {
    case Encoding::Interned:
      return fmt::format("(SELECT text FROM strings WHERE id = {})", stored);
    case Encoding::Binary:
      return fmt::format("task_id_hex({})", stored);
    default:
      return stored;
  }
}

std::string_view visible_rows(const ResourceSpec& spec) {
  static_assert(kOutcomeUnknown == 2);
  return spec.resource == Resource::Tasks ? "t.type > 0 AND t.live != 2" : "1";
}

ColumnSql column_sql(const ResourceSpec& spec, const Column& column, const ViewTime& view_time) {
  const bool is_task = spec.resource == Resource::Tasks;
  if (column.has(column_flags::kOfProcess)) return process_figure_sql(spec, column.name);
  if (column.name == "age_ms")
    return {fmt::format("max(0, {} - t.{})", view_time.now_ms, spec.created_column)};
  if (column.name == "duration_ms") {
    return {fmt::format("max(0, coalesce(t.{}, iif(t.live, {}, NULL)) - t.{})", spec.ended_column,
                        view_time.now_ms, spec.started_column)};
  }
  if (column.name == "last_seen_ms")
    return {fmt::format("iif(t.live AND {:d}, {}, NULL)", view_time.interrupted, view_time.now_ms)};
  if (column.name == "last_state") return column_sql(spec, spec.column(spec.state_column), {});
  if (column.name == "ray_namespace" && column.has(column_flags::kComputed)) {
    return {fmt::format("(SELECT {} FROM driver_rows d WHERE d.job_id = {})", column.name,
                        column_sql(spec, spec.column("job_id"), view_time).readable())};
  }
  ColumnSql sql =
      is_task ? task_column_sql(column.name) : ColumnSql{fmt::format("t.{}", column.name)};
  if (view_time.interrupted && column.name == spec.state_column &&
      spec.find("last_state") != nullptr) {
    sql.stored = fmt::format(
        "iif(t.live, {}, {})",
        is_task ? std::to_string(kInterruptedId) : fmt::format("'{}'", kInterrupted), sql.stored);
  }
  return sql;
}

}  // namespace rayscope
