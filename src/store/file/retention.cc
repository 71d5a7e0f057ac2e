#include "store/file/retention.h"

#include "base/counters.h"
#include "model/library.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/schema.h"
#include "store/series/metric_writer.h"

namespace rayscope {
namespace {

constexpr std::int64_t kBytesPerSample = 50;
constexpr std::int64_t kBytesPerRow = 150;  // for its key and indexes, on top of its columns
constexpr std::int64_t kBytesPerMetric = 500;
constexpr std::int64_t kLargestStep = 4 << 20;

LossCounter retired_logs("log_bytes_retired",
                         "Bytes of logs that retention deleted from the recording.");
LossCounter retired_samples("samples_retired", "Samples and state changes that retention deleted.");
LossCounter old_events("old_cluster_events",
                       "Cluster events that were deleted to bound the store.");
LossCounter retired_rows("ended_rows_retired",
                         "Ended actors, workers and the like that retention deleted.");

std::int64_t pragma(Connection& connection, const std::string& sql) {
  SQLite::Statement& statement = connection.prepared(sql);
  statement.executeStep();
  const std::int64_t value = statement.getColumn(0).getInt64();
  statement.reset();
  return value;
}

bool delete_logs(Connection& connection, const std::string& condition) {
  retired_logs.add(connection.number("SELECT sum(size) FROM log_chunks WHERE " + condition));
  return connection.database().exec("DELETE FROM log_chunks WHERE " + condition) > 0;
}

// Deletes the older half of the largest files, so that one flood does not push out a short crash
// log.
bool trim_largest_logs(Connection& connection) {
  return delete_logs(connection,
                     "id IN (WITH sizes AS (SELECT file, sum(size) AS bytes, avg(offset) AS middle "
                     "FROM log_chunks GROUP BY file) "
                     "SELECT id FROM log_chunks JOIN sizes USING (file) WHERE bytes >= (SELECT "
                     "max(bytes) FROM sizes) / 2 AND offset <= middle)");
}

bool delete_samples(Connection& connection, const char* table, const std::string& condition) {
  const int deleted =
      connection.database().exec(fmt::format("DELETE FROM {} WHERE {}", table, condition));
  retired_samples.add(deleted);
  return deleted > 0;
}

bool trim_series(Connection& connection, std::int64_t max_rows) {
  bool trimmed = false;
  for (const char* table : kSeriesTables) {
    // Thinning leaves gaps among the rowids of the metrics' samples, so those must be counted.
    const std::string newest_to_go =
        table == std::string_view("metric_series")
            ? fmt::format("(SELECT rowid FROM {} ORDER BY rowid DESC LIMIT 1 OFFSET {})", table,
                          max_rows)
            : fmt::format("(SELECT max(rowid) FROM {}) - {}", table, max_rows);
    trimmed = delete_samples(connection, table, "rowid <= " + newest_to_go) || trimmed;
  }
  return trimmed;
}

// Tasks have their own rules, and samples refer to nodes.
bool has_ended_rows_to_delete(const ResourceSpec& spec) {
  return spec.resource != Resource::Tasks && spec.resource != Resource::Nodes &&
         spec.find("live") != nullptr;
}

bool delete_ended_rows(Connection& connection, const ResourceSpec& spec,
                       const std::string& condition) {
  const int deleted = connection.database().exec(
      fmt::format("DELETE FROM {} WHERE NOT live AND {}", table_of(spec), condition));
  add_to_fact(connection, fmt::format("retired_{}", spec.name), deleted);
  retired_rows.add(deleted);
  if (spec.resource == Resource::Findings && deleted > 0) {
    connection.execute(
        "DELETE FROM report_rows WHERE finding_id NOT IN (SELECT finding_id FROM finding_rows)");
  }
  return deleted > 0;
}

std::int64_t bytes_of_rows(Connection& connection, const ResourceSpec& spec,
                           std::string_view condition) {
  std::string size = std::to_string(kBytesPerRow);
  for (const Column& column : spec.columns) {
    if (!column.has(column_flags::kComputed))
      size += fmt::format(" + ifnull(length({}), 0)", column.name);
  }
  if (spec.resource == Resource::Findings) {
    size = fmt::format(
        "({}) * (1 + (SELECT count(*) FROM report_rows r WHERE r.finding_id = "
        "finding_rows.finding_id))",
        size);
  }
  return connection.number(
      fmt::format("SELECT sum({}) FROM {} WHERE {}", size, table_of(spec), condition));
}

// If events and ended rows take more than `max_bytes`, deletes the older half of the largest table.
bool trim_ended_rows(Connection& connection, std::int64_t max_bytes) {
  const ResourceSpec* largest = &spec_of(Resource::ClusterEvents);
  std::int64_t largest_bytes = bytes_of_rows(connection, *largest, "true");
  std::int64_t total = largest_bytes;
  for (const ResourceSpec& spec : served_resources()) {
    if (!has_ended_rows_to_delete(spec)) continue;
    const std::int64_t bytes = bytes_of_rows(connection, spec, "NOT live");
    total += bytes;
    if (bytes <= largest_bytes) continue;
    largest = &spec;
    largest_bytes = bytes;
  }
  if (total <= max_bytes) return false;
  const std::string table = table_of(*largest);
  if (largest->resource == Resource::ClusterEvents)
    return trim_events(connection, connection.number("SELECT count(*) / 2 FROM " + table)) > 0;
  return delete_ended_rows(connection, *largest,
                           fmt::format("seq <= (SELECT avg(seq) FROM {} WHERE NOT live)", table));
}

void delete_older(Connection& connection, TaskWriter& tasks, std::int64_t oldest_ms) {
  if (integer_in(read_facts(connection)["started_ms"]) > oldest_ms) return;
  const std::string is_old = fmt::format("time_ms < {}", oldest_ms);
  delete_logs(connection, is_old);
  for (const char* table : kSeriesTables) delete_samples(connection, table, is_old);
  connection.execute(fmt::format("DELETE FROM check_rows WHERE last_ms < {}", oldest_ms));
  tasks.retire_older(oldest_ms);
  for (const ResourceSpec& spec : served_resources()) {
    if (!has_ended_rows_to_delete(spec)) continue;
    const auto time = spec.ended_column.empty() ? spec.created_column : spec.ended_column;
    delete_ended_rows(connection, spec, fmt::format("{} < {}", time, oldest_ms));
  }
}

// Live rows are never deleted. So that they cannot push out everything that explains a failure,
// logs, ended rows and failed tasks each keep a tenth of the cap.
bool delete_least_valuable(Connection& connection, TaskWriter& tasks, std::int64_t max_bytes,
                           std::int64_t step) {
  const std::int64_t tenth = max_bytes / 10;
  const std::int64_t log_bytes = connection.number("SELECT sum(length(packed)) FROM log_chunks");
  if (log_bytes > max_bytes / 2) return trim_largest_logs(connection);
  return trim_series(connection, tenth / kBytesPerSample / std::ssize(kSeriesTables)) ||
         trim_metrics(connection, tenth / kBytesPerMetric) || tasks.fold_counts(tenth / 2) ||
         tasks.retire_unknown() > 0 || tasks.retire_bytes(TaskEnding::Finished, step) > 0 ||
         tasks.retire_bytes(TaskEnding::Abandoned, step) > 0 ||
         tasks.collect_strings_of_retired() || trim_ended_rows(connection, tenth) ||
         (log_bytes > tenth && trim_largest_logs(connection)) ||
         tasks.retire_failures(step, tenth) > 0;
}

}  // namespace

std::int64_t database_bytes(Connection& connection) {
  return pragma(connection, "PRAGMA page_count") * pragma(connection, "PRAGMA page_size");
}

bool shrink_database(Connection& connection, TaskWriter& tasks, std::int64_t max_bytes) {
  const std::int64_t step = std::min(max_bytes / 16, kLargestStep);
  const std::int64_t page_bytes = pragma(connection, "PRAGMA page_size");
  const std::int64_t pages = pragma(connection, "PRAGMA page_count");
  const std::int64_t excess = pages - max_bytes / page_bytes;
  if (pragma(connection, "PRAGMA freelist_count") < std::min(excess, step / page_bytes))
    return delete_least_valuable(connection, tasks, max_bytes, step);
  // The other free pages are about to be used again.
  connection.reset_statements();
  connection.execute(fmt::format("PRAGMA incremental_vacuum({})",
                                 std::clamp<std::int64_t>(excess, 1, step / page_bytes)));
  if (pragma(connection, "PRAGMA page_count") < pages) return true;
  // A file that was made without auto_vacuum cannot shrink, but it can stop growing.
  return pragma(connection, "PRAGMA freelist_count") < excess &&
         delete_least_valuable(connection, tasks, max_bytes, step);
}

std::int64_t trim_events(Connection& connection, std::int64_t keep) {
  const std::int64_t deleted = trim_rows(connection, Resource::ClusterEvents, keep);
  add_to_fact(connection, "old_cluster_events", deleted);
  old_events.add(deleted);
  return deleted;
}

Status retire_older_than(Store& store, std::int64_t oldest_ms) {
  return store.change([&](Connection& connection, TaskWriter& tasks) {
    delete_older(connection, tasks, oldest_ms);
  });
}

Status drop_old_samples(Store& store) {
  constexpr std::int64_t kKeptRows = 200'000;
  static constexpr std::int64_t kKeptEndedRows = 10'000;
  return store.change([](Connection& connection, TaskWriter&) {
    trim_series(connection, kKeptRows);
    trim_rows(connection, Resource::Checks, kKeptEndedRows);
    std::vector kept = {Resource::Processes, Resource::Findings};
    kept.insert(kept.end(), kLibraryResources.begin(), kLibraryResources.end());
    for (const Resource resource : kept) {
      const ResourceSpec& spec = spec_of(resource);
      delete_ended_rows(
          connection, spec,
          fmt::format("seq <= (SELECT max(seq) FROM {}) - {}", table_of(spec), kKeptEndedRows));
    }
  });
}

}  // namespace rayscope
