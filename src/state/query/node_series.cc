#include "state/query/node_series.h"

#include "base/text.h"
#include "state/state_service.h"
#include "store/query/user_sql.h"

namespace rayscope {
namespace {

struct Measure {
  std::string_view name;
  std::string_view over_nodes;  // SQL that combines the nodes' samples of one time
};

Result<TimeSeries> read_series(Store& store, std::string_view view,
                               const std::vector<Measure>& measures, const SeriesQuery& query,
                               std::string_view condition, Deadline deadline) {
  std::string means;
  std::string totals;
  for (const auto& [name, over_nodes] : measures) {
    means += fmt::format(", avg({0}) AS {0}", name);
    totals += fmt::format(", {} AS {}", over_nodes, name);
  }
  const std::string of_node =
      query.node_id.empty()
          ? ""
          : fmt::format(" AND node_id = '{}'", replace_all(query.node_id, "'", "''"));
  const std::string sql = fmt::format(
      "SELECT max(time_ms) AS time_ms{} FROM (SELECT time_ms{} FROM {} WHERE time_ms >= {}{}{} "
      "GROUP BY time_ms) GROUP BY time_ms / {} ORDER BY 1",
      means, totals, view, query.from_ms, of_node, condition, query.step_ms);
  TRY_ASSIGN(SqlRows found, run_user_sql(store, sql, kMaxPageRows, std::max(deadline, after(1s))));
  return TimeSeries{std::move(found.columns), std::move(found.rows)};
}

}  // namespace

Result<NodeSeries> StateService::node_series(const SeriesQuery& query, Deadline deadline) {
  const std::vector<Measure> of_machines = {
      {"cpu_percent", "avg(cpu_percent)"},         {"memory_used", "sum(memory_used)"},
      {"memory_total", "sum(memory_total)"},       {"object_store_used", "sum(object_store_used)"},
      {"spilled_bytes", "sum(spilled_bytes)"},     {"gpu_percent", "avg(gpu_percent)"},
      {"gpu_memory_used", "sum(gpu_memory_used)"}, {"gpu_memory_total", "sum(gpu_memory_total)"}};
  const std::vector<Measure> of_resources = {
      {"cpu_held", "sum(used) FILTER (WHERE resource = 'CPU')"},
      {"cpu_total", "sum(total) FILTER (WHERE resource = 'CPU')"},
      {"gpu_held", "sum(used) FILTER (WHERE resource = 'GPU')"},
      {"gpu_total", "sum(total) FILTER (WHERE resource = 'GPU')"}};
  NodeSeries series;
  TRY_ASSIGN(series.machines,
             read_series(store_, "node_samples", of_machines, query, "", deadline));
  TRY_ASSIGN(series.resources, read_series(store_, "resource_samples", of_resources, query,
                                           " AND resource IN ('CPU', 'GPU')", deadline));
  return series;
}

}  // namespace rayscope
