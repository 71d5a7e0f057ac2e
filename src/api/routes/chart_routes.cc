// Figures over time, in a bounded number of steps.

#include <algorithm>

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "api/task_sampling.h"
#include "base/text.h"
#include "base/units.h"
#include "model/task_outcome.h"
#include "store/query/user_sql.h"
#include "store/series/samples.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxSteps = 120;
constexpr Parameter kLast{"last", "string",
                          "A duration such as 15m, up to now or to the end of the recording. The "
                          "cluster's whole life by default."};

Result<Period> period_of(const Call& call) {
  const std::string_view typed = call.text("last");
  const auto length = parse_duration_ms(typed);
  if (!typed.empty() && !(length > 0))
    return invalid("last takes a duration such as 15m, not {}.", quote(typed));
  TRY(call.state.sources().refresh(Resource::Nodes, call.deadline));
  Period period;
  TRY(call.state.store().read(std::max(call.deadline, after(1s)), [&](Reader& reader) {
    period.to = reader.view_time().now_ms;
    period.from = period.to - 1;
    for (const Record& node : records(reader, {&spec_of(Resource::Nodes)}, {"start_time_ms"})) {
      if (node.has("start_time_ms"))
        period.from = std::min(period.from, node.integer("start_time_ms"));
    }
  }));
  if (length && *length < static_cast<double>(period.to - period.from))
    period.from = period.to - static_cast<std::int64_t>(*length);
  return period;
}

// Whole seconds, doubling, so that a chart keeps its steps from one answer to the next.
std::int64_t step_of(Period period) {
  std::int64_t step = 1000;
  while ((period.to - period.from) / step >= kMaxSteps) step *= 2;
  return step;
}

JsonWriter begin_chart(Period period) {
  JsonWriter out;
  out.begin_object().key("from_ms").integer(period.from).key("to_ms").integer(period.to);
  out.key("step_ms").integer(step_of(period));
  return out;
}

Result<HttpResponse> throughput(const Call& call) {
  TRY_ASSIGN(const Period period, period_of(call));
  TRY_ASSIGN(const ChosenTasks tasks, choose_tasks(call));
  const std::int64_t step = step_of(period);
  const std::int64_t first = period.from / step;
  std::vector<std::array<std::int64_t, 2>> ended(period.to / step - first + 1);
  bool is_exact = true;
  TRY(call.state.store().read(std::max(call.deadline, after(1s)), [&](Reader& reader) {
    const auto columns =
        columns_named(*tasks.selection.spec, {"end_time_ms", "state", "error_type", "retried"});
    is_exact = sample_tasks(reader, tasks, columns, period, [&](const Row& row, auto weight) {
      const std::int64_t index = integer_in(row[0]).value_or(0) / step - first;
      if (index < 0 || index >= std::ssize(ended)) return;
      if (text_in(row[1]) != "FAILED") {
        ended[index][0] += weight;
      } else if (counts_as_failure(text_in(row[2]), row[3] == Value(1))) {
        ended[index][1] += weight;
      }
    });
  }));
  JsonWriter out = begin_chart(period);
  out.key("estimated").boolean(!is_exact).key("points").begin_array();
  for (std::int64_t i = 0; i < std::ssize(ended); ++i) {
    out.begin_object().key("time_ms").integer((first + i) * step);
    out.key("finished").integer(ended[i][0]).key("failed").integer(ended[i][1]).end_object();
  }
  return finish_answer(out.end_array(), tasks.notes);
}

struct Measure {
  std::string_view name;
  std::string_view over_nodes;  // SQL for its value at one time
};

// Each step has the mean of the samples in it.
Status write_points(JsonWriter& out, const Call& call, std::string_view view,
                    const std::vector<Measure>& measures, Period period,
                    const std::string& condition) {
  std::string means;
  std::string totals;
  for (const auto& [name, over_nodes] : measures) {
    means += fmt::format(", avg({0}) AS {0}", name);
    totals += fmt::format(", {} AS {}", over_nodes, name);
  }
  TRY_ASSIGN(const SqlRows points,
             run_user_sql(call.state.store(),
                          fmt::format("SELECT max(time_ms) AS time_ms{} FROM (SELECT time_ms{} "
                                      "FROM {} WHERE time_ms >= {}{} GROUP BY time_ms) GROUP BY "
                                      "time_ms / {} ORDER BY 1",
                                      means, totals, view, period.from, condition, step_of(period)),
                          kMaxPageRows, std::max(call.deadline, after(1s))));
  out.begin_array();
  for (const Row& point : points.rows) {
    out.begin_object();
    for (std::size_t i = 0; i < point.size(); ++i)
      write_value(out.key(points.columns[i]), {.type = ColumnType::Int}, point[i]);
    out.end_object();
  }
  out.end_array();
  return {};
}

Result<HttpResponse> samples(const Call& call) {
  TRY_ASSIGN(const Period period, period_of(call));
  std::string condition;
  if (!call.text("node").empty()) {
    TRY_ASSIGN(const Records node,
               call.state.find(Resource::Nodes, call.text("node"), {"node_id"}, call.deadline));
    condition = fmt::format(" AND node_id = '{}'", replace_all(node[0].text("node_id"), "'", "''"));
  }
  Notes notes;
  if (call.state.sources().gcs() != nullptr && !call.state.store().is_recording()) {
    TRY(ask_for_samples(call.state.store()));
    notes.warnings.emplace_back(
        "This server keeps no recording, so it has sampled the nodes only since charts were first "
        "asked for.");
  }
  JsonWriter out = begin_chart(period);
  TRY(write_points(out.key("nodes"), call, "node_samples",
                   {{"cpu_percent", "avg(cpu_percent)"},
                    {"memory_used", "sum(memory_used)"},
                    {"memory_total", "sum(memory_total)"},
                    {"object_store_used", "sum(object_store_used)"},
                    {"spilled_bytes", "sum(spilled_bytes)"}},
                   period, condition));
  TRY(write_points(out.key("resources"), call, "resource_samples",
                   {{"cpu_held", "sum(used) FILTER (WHERE resource = 'CPU')"},
                    {"cpu_total", "sum(total) FILTER (WHERE resource = 'CPU')"},
                    {"gpu_held", "sum(used) FILTER (WHERE resource = 'GPU')"},
                    {"gpu_total", "sum(total) FILTER (WHERE resource = 'GPU')"}},
                   period, condition + " AND resource IN ('CPU', 'GPU')"));
  return finish_answer(out, notes);
}

}  // namespace

void add_chart_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/throughput",
       "The tasks that finished and failed in each step of time, without attempts that were "
       "retried, cancelled or left behind. Estimated from a "
       "sample above 30,000 tasks.",
       throughput,
       {kLast, {"filter", "string", "A filter on tasks. May repeat."}}});
  routes.push_back({"/api/v1/samples",
                    "The use of CPU, GPU, memory and the object store over time.",
                    samples,
                    {kLast, {"node", "string", "Only this node."}}});
}

}  // namespace rayscope
