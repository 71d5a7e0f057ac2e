#include "store/series/sample_tables.h"

#include <SQLiteCpp/Column.h>

#include "store/connection.h"

namespace rayscope {
namespace {

// How long a sample speaks for. Samples come every 5 or 10 s, or up to 75 s apart at 1,000 nodes.
constexpr std::int64_t kSampleHoldsMs = 90'000;
constexpr std::int64_t kDeadNodeShownMs = 10 * 60'000;

template <typename... Bound>
SampleTable select_samples(Reader& reader, const std::string& sql, const Bound&... bound) {
  SQLite::Statement statement(reader.connection().database(), sql);
  SQLite::bind(statement, bound...);
  SampleTable table;
  for (int i = 0; i < statement.getColumnCount(); ++i)
    table.columns.emplace_back(statement.getColumnName(i));
  while (statement.executeStep()) {
    Row& row = table.rows.emplace_back();
    for (int i = 0; i < statement.getColumnCount(); ++i) row.push_back(read_value(statement, i));
  }
  return table;
}

// SQLite takes the other columns from the row that has the max().
std::string last_samples(std::string_view table, std::string_view by) {
  return fmt::format(
      "(SELECT *, max(time_ms) FROM {} WHERE time_ms BETWEEN ?1 - {} AND ?1 GROUP BY {})", table,
      kSampleHoldsMs, by);
}

}  // namespace

SampleTable process_series(Reader& reader, std::string_view column, const std::string& id,
                           std::int64_t from_ms, std::int64_t step_ms) {
  // One reading may be stored twice, and must not then count double.
  return select_samples(
      reader,
      fmt::format(
          "WITH readings AS (SELECT * FROM process_series WHERE time_ms >= ?2 AND process IN "
          "(SELECT seq FROM process_rows WHERE {} = ?1) GROUP BY time_ms, process), "
          "sums AS (SELECT time_ms, sum(cpu_percent) AS cpu, sum(memory_kib) * 1024 AS memory, "
          "sum(gpu_percent) AS gpu, sum(gpu_memory_mib) * 1048576 AS gpu_memory FROM readings "
          "GROUP BY time_ms) "
          "SELECT max(time_ms) AS time_ms, avg(cpu) AS cpu_percent, avg(memory) AS memory, "
          "avg(gpu) AS gpu_percent, avg(gpu_memory) AS gpu_memory FROM sums "
          "GROUP BY time_ms / ?3 ORDER BY 1",
          column),
      id, from_ms, step_ms);
}

SampleTable processes_at(Reader& reader, std::int64_t time_ms, std::string_view sort,
                         std::int64_t limit) {
  // A worker's stored name is the last thing that it ran, which may have been long after.
  return select_samples(
      reader,
      fmt::format("SELECT process_id, pid, node_id, worker_id, actor_id, "
                  "iif(kind = 'WORKER', class_name, name) AS name, time_ms AS sampled_ms, "
                  "s.cpu_percent AS cpu_percent, memory_kib * 1024 AS memory, s.gpu_percent AS "
                  "gpu_percent, gpu_memory_mib * 1048576 AS gpu_memory "
                  "FROM {} s JOIN process_rows ON seq = process WHERE live OR end_time_ms >= ?1 "
                  "ORDER BY {} DESC, memory DESC LIMIT ?2",
                  last_samples("process_series", "process"), sort),
      time_ms, limit);
}

SampleTable nodes_at(Reader& reader, std::int64_t time_ms) {
  return select_samples(
      reader,
      fmt::format(
          "WITH joined AS (SELECT seq, node_id, node_ip, "
          "iif(live OR end_time_ms > ?1, 'ALIVE', 'DEAD') AS state FROM node_rows "
          "WHERE start_time_ms <= ?1 AND (live OR end_time_ms > ?1 - {})) "
          "SELECT node_id, node_ip, state, time_ms AS sampled_ms, cpu_percent, memory_used, "
          "memory_total, object_store_used FROM joined LEFT JOIN {} ON node = seq AND state = "
          "'ALIVE' ORDER BY state DESC, cpu_percent DESC, seq",
          kDeadNodeShownMs, last_samples("node_series", "node")),
      time_ms);
}

SampleTable resources_at(Reader& reader, std::int64_t time_ms) {
  return select_samples(
      reader,
      fmt::format("SELECT resource, total(used) AS used, total(total) AS total FROM {} JOIN "
                  "node_rows ON seq = node WHERE (live OR end_time_ms > ?1) AND resource NOT LIKE "
                  "'node:%' GROUP BY resource ORDER BY resource",
                  last_samples("resource_series", "node, resource")),
      time_ms);
}

}  // namespace rayscope
