// Figures over time, in a bounded number of steps.

#include "analysis/charts.h"
#include "analysis/metric_chart.h"
#include "api/answer_json.h"
#include "api/routes/chart_parts.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr Parameter kLast{"last", "string",
                          "A duration such as 15m, up to now or to the end of the recording. The "
                          "cluster's whole life by default."};

Result<TimeAxis> axis_of(const Call& call) {
  TRY_ASSIGN(const std::optional<double> length, length_of(call));
  return chart_axis(call.state, length, call.deadline);
}

Result<HttpResponse> throughput(const Call& call) {
  TRY_ASSIGN(const TimeAxis axis, axis_of(call));
  TRY_ASSIGN(Selection tasks, call.filters(Resource::Tasks));
  TRY_ASSIGN(const auto chart, throughput_chart(call.state, std::move(tasks), axis, call.deadline));
  JsonWriter out = begin_chart(axis);
  out.key("points").begin_array();
  for (const TaskStep& point : chart.content) {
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

Result<MetricQuery> metric_query(const Call& call) {
  MetricQuery query{std::string(call.text("name"))};
  if (query.name.empty()) return invalid("name a metric. `rayscope metrics` lists them.");
  TRY_ASSIGN(query.last_ms, length_of(call));
  if (!call.text("from").empty() || !call.text("to").empty()) {
    constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
    if (query.last_ms) return invalid("give either last, or from and to.");
    Period& period = query.period.emplace();
    TRY_ASSIGN(period.from, call.integer("from", 0, 0, kNever));
    TRY_ASSIGN(period.to, call.integer("to", kNever, 0, kNever));
    if (period.to <= period.from) return invalid("to must be after from.");
  }
  for (const auto& [name, value] : call.query) {
    if (name == "by" && !query.by) query.by.emplace();
    for (const std::string_view label : split(name == "by" ? std::string_view(value) : "", ',')) {
      if (!trim(label).empty()) query.by->emplace_back(trim(label));
    }
    if (name != "filter") continue;
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos || query.labels.size() == kMaxFilters)
      return invalid("a filter on a metric is LABEL=VALUE, not {}.", quote(value));
    query.labels[std::string(trim(value.substr(0, equals)))] = value.substr(equals + 1);
  }
  return query;
}

void write_figures(JsonWriter& out, const MetricFigures& figures) {
  for (const auto& [name, field] : kMetricFigures) {
    const std::optional<double> figure = figures.*field;
    figure&& std::isfinite(*figure) ? out.key(name).number(*figure) : out.key(name).null();
  }
}

Result<HttpResponse> metric_lines(const Call& call) {
  TRY_ASSIGN(const MetricQuery query, metric_query(call));
  TRY_ASSIGN(const auto chart, metric_chart(call.state, query, call.deadline));
  JsonWriter out = begin_chart(chart.content.axis);
  out.key("name").text(chart.content.name).key("type").text(chart.content.type);
  out.key("label_values").begin_object();
  for (const auto& [label, values] : chart.content.label_values) out.key(label).texts(values);
  out.end_object().key("lines").begin_array();
  for (const MetricLine& line : chart.content.lines) {
    out.begin_object().key("labels").begin_object();
    for (const auto& [label, value] : line.labels) out.key(label).text(value);
    write_figures(out.end_object().key("series").integer(line.series), line.overall);
    out.key("points").begin_array();
    for (const MetricFigures& point : line.points) {
      write_figures(out.begin_object().key("time_ms").integer(point.time_ms), point);
      out.end_object();
    }
    out.end_array().end_object();
  }
  return finish_answer(out.end_array(), chart.notes);
}

}  // namespace

void add_chart_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/throughput",
       "The tasks that finished and failed in each step of time, without attempts that were "
       "retried, cancelled or left behind.",
       throughput,
       {kLast, {"filter", "string", "A filter on tasks. May repeat."}}});
  routes.push_back(
      {"/api/v1/metric_chart",
       "A recorded metric of Ray's libraries or of ray.util.metrics, over time.",
       metric_lines,
       {{"name", "string", "The metric. `ray_` in front and `_total` behind may be left out."},
        kLast,
        {"from", "integer", "In place of `last`, the period's start in Unix milliseconds."},
        {"to", "integer", "Its end; now by default."},
        {"by", "string",
         "The labels that tell lines apart, with commas between. All its own by default, and none "
         "if empty."},
        {"filter", "string", "LABEL=VALUE. May repeat."}}});
  routes.push_back({"/api/v1/samples",
                    "The use of CPU, GPU, memory and the object store over time.",
                    samples,
                    {kLast, {"node", "string", "Only this node."}}});
}

}  // namespace rayscope
