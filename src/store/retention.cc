#include "store/retention.h"

#include "base/counters.h"
#include "store/connection.h"
#include "store/schema.h"
#include "store/store_file.h"

namespace rayscope {
namespace {

constexpr std::array kSeries = {"node_series", "resource_series", "object_series", "state_changes"};
constexpr std::int64_t kBytesPerSample = 50;
constexpr int kMaxRounds = 1000;

LossCounter retired_logs("log_bytes_retired",
                         "Bytes of logs that retention deleted from the recording.");
LossCounter retired_samples("samples_retired", "Samples and state changes that retention deleted.");
LossCounter retired_rows("ended_rows_retired",
                         "Ended actors, workers and the like that retention deleted.");

std::int64_t number(Connection& connection, const std::string& sql) {
  return connection.database().execAndGet(sql).getInt64();
}

std::int64_t used_bytes(Connection& connection) {
  return (number(connection, "PRAGMA page_count") - number(connection, "PRAGMA freelist_count")) *
         number(connection, "PRAGMA page_size");
}

bool delete_logs(Connection& connection, const std::string& condition) {
  retired_logs.add(number(connection, "SELECT sum(size) FROM log_chunks WHERE " + condition));
  return connection.database().exec("DELETE FROM log_chunks WHERE " + condition) > 0;
}

// The older half of the largest files, so that one flood does not push out a short crash log.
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
  for (const char* table : kSeries) {
    trimmed =
        delete_samples(connection, table,
                       fmt::format("rowid <= (SELECT max(rowid) FROM {}) - {}", table, max_rows)) ||
        trimmed;
  }
  return trimmed;
}

bool delete_ended_rows(Connection& connection,
                       const std::function<std::string(const ResourceSpec&)>& condition) {
  bool any = false;
  for (const ResourceSpec& spec : served_resources()) {
    if (spec.resource == Resource::Tasks || spec.resource == Resource::Nodes ||
        spec.find("live") == nullptr)
      continue;
    const int deleted = connection.database().exec(
        fmt::format("DELETE FROM {} WHERE NOT live AND {}", table_of(spec), condition(spec)));
    if (deleted == 0) continue;
    const std::string fact = fmt::format("retired_{}", spec.name);
    write_facts(connection,
                {{fact, integer_in(read_facts(connection)[fact]).value_or(0) + deleted}});
    retired_rows.add(deleted);
    any = true;
  }
  return any;
}

void delete_older(Connection& connection, TaskWriter& tasks, std::int64_t oldest_ms) {
  if (integer_in(read_facts(connection)["started_ms"]) > oldest_ms) return;
  const std::string is_old = fmt::format("time_ms < {}", oldest_ms);
  delete_logs(connection, is_old);
  for (const char* table : kSeries) delete_samples(connection, table, is_old);
  tasks.retire_older(oldest_ms);
  delete_ended_rows(connection, [&](const ResourceSpec& spec) {
    return fmt::format(
        "{} < {}", spec.ended_column.empty() ? spec.created_column : spec.ended_column, oldest_ms);
  });
}

// False if there is nothing left that may go.
bool shrink(Connection& connection, TaskWriter& tasks, std::int64_t max_bytes) {
  if (number(connection, "SELECT sum(length(packed)) FROM log_chunks") > max_bytes / 2)
    return trim_largest_logs(connection);
  if (trim_series(connection, max_bytes / 10 / kBytesPerSample / std::ssize(kSeries))) return true;
  if (tasks.retire(number(connection, "SELECT sum(stored) * 0.9 FROM task_counts")) > 0)
    return true;
  const auto older_half = [](const ResourceSpec& spec) {
    return fmt::format("seq <= (SELECT avg(seq) FROM {} WHERE NOT live)", table_of(spec));
  };
  return delete_ended_rows(connection, older_half) || trim_largest_logs(connection);
}

}  // namespace

Status enforce_retention(Store& store, const RetentionLimits& limits) {
  TRY(store.change([&](Connection& connection, TaskWriter& tasks) {
    delete_older(connection, tasks, limits.oldest_ms);
  }));
  bool go_on = true;
  for (int round = 0; go_on && round < kMaxRounds; ++round) {
    TRY(store.change([&](Connection& connection, TaskWriter& tasks) {
      go_on =
          used_bytes(connection) > limits.max_bytes && shrink(connection, tasks, limits.max_bytes);
    }));
  }
  return {};
}

Status drop_old_samples(Store& store) {
  constexpr std::int64_t kKeptRows = 200'000;
  return store.change(
      [](Connection& connection, TaskWriter&) { trim_series(connection, kKeptRows); });
}

}  // namespace rayscope
