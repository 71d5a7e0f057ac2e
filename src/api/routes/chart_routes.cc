// Figures over time, in a bounded number of steps.

#include "analysis/charts.h"
#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr Parameter kLast{"last", "string",
                          "A duration such as 15m, up to now or to the end of the recording. The "
                          "cluster's whole life by default."};

Result<TimeAxis> axis_of(const Call& call) {
  const std::string_view typed = call.text("last");
  const auto length = parse_duration_ms(typed);
  if (!typed.empty() && !(length > 0))
    return invalid("last takes a duration such as 15m, not {}.", quote(typed));
  return chart_axis(call.state, length, call.deadline);
}

JsonWriter begin_chart(const TimeAxis& axis) {
  JsonWriter out;
  out.begin_object().key("from_ms").integer(axis.period.from).key("to_ms").integer(axis.period.to);
  out.key("step_ms").integer(axis.step_ms);
  return out;
}

Result<HttpResponse> throughput(const Call& call) {
  TRY_ASSIGN(const TimeAxis axis, axis_of(call));
  TRY_ASSIGN(Selection tasks, call.filters(Resource::Tasks));
  TRY_ASSIGN(const auto chart, throughput_chart(call.state, std::move(tasks), axis, call.deadline));
  JsonWriter out = begin_chart(axis);
  out.key("estimated").boolean(chart.content.is_estimated).key("points").begin_array();
  for (const ThroughputPoint& point : chart.content.points) {
    out.begin_object().key("time_ms").integer(point.time_ms);
    out.key("finished").integer(point.finished).key("failed").integer(point.failed).end_object();
  }
  return finish_answer(out.end_array(), chart.notes);
}

void write_series(JsonWriter& out, const TimeSeries& series) {
  out.begin_array();
  for (const Row& point : series.points) {
    out.begin_object();
    for (std::size_t i = 0; i < point.size(); ++i)
      write_value(out.key(series.columns[i]), {.type = ColumnType::Int}, point[i]);
    out.end_object();
  }
  out.end_array();
}

Result<HttpResponse> samples(const Call& call) {
  TRY_ASSIGN(const TimeAxis axis, axis_of(call));
  TRY_ASSIGN(const auto chart, node_chart(call.state, call.text("node"), axis, call.deadline));
  JsonWriter out = begin_chart(axis);
  write_series(out.key("nodes"), chart.content.machines);
  write_series(out.key("resources"), chart.content.resources);
  return finish_answer(out, chart.notes);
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
