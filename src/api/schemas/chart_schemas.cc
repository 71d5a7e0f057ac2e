// Figures over time: the charts, the timeline's lanes and the Chrome trace.

#include "api/schemas/api_schemas.h"

namespace rayscope::schema {
namespace {

Schema over_a_period(const std::vector<Property>& properties) {
  return extend(with_notes({{"from_ms", integer()}, {"to_ms", integer()}}), properties);
}

// A measure is null in a step in which nothing reported it.
Schema sample_points(const std::vector<std::string_view>& measures) {
  std::vector<Property> properties = {{"time_ms", integer()}};
  for (const std::string_view name : measures) properties.push_back({name, nullable(number())});
  return array_of(record(properties));
}

Schema metric_line() {
  const Schema figures = record({
      {"value", nullable(number()), "The sum of the gauges at the end, or else the count."},
      {"rate", nullable(number()), "That count, a second."},
      {"mean", nullable(number()), "Of the gauges, or of a histogram's observations."},
      {"p50", nullable(number())},
      {"p95", nullable(number())},
      {"p99", nullable(number())},
  });
  return extend(figures, {{"labels", map_of(text())},
                          {"series", integer(), "How many it adds up."},
                          {"points", array_of(extend(figures, {{"time_ms", integer()}}))}});
}

Schema timeline_lane(ApiSchemas& api) {
  const Schema span = api.define("Span", record({
                                             {"task_id", text()},
                                             {"attempt_number", integer()},
                                             {"name", text()},
                                             {"state", text()},
                                             {"start_ms", integer()},
                                             {"end_ms", integer()},
                                         }));
  const Schema worker = record({
      {"worker_id", text(), "Empty for the tasks whose worker is not known."},
      {"node_id", text()},
      {"tasks", integer()},
  });
  const Schema buckets = extend(worker, {
                                            {"running", array_of(number()),
                                             "The mean number of running tasks in each bucket."},
                                            {"ended", array_of(integer())},
                                            {"failed", array_of(integer())},
                                        });
  return one_of({api.define("SpanLane", extend(worker, {{"spans", array_of(span)}})),
                 api.define("BucketLane", buckets)});
}

// The fields have the meanings that Chrome's Trace Event Format gives them.
Schema trace_event() {
  const Schema event = record({{"name", text()}, {"pid", integer()}, {"tid", integer()}});
  const Schema task = record({
      {"task_id", text()},
      {"attempt_number", integer()},
      {"job_id", nullable(text())},
      {"actor_id", nullable(text())},
      {"func_or_class_name", nullable(text())},
      {"state", text()},
  });
  return one_of({
      extend(event, {{"ph", enum_of({"M"})}, {"args", record({{"name", text()}})}}),
      extend(event, {{"ph", enum_of({"X"})},
                     {"cat", text()},
                     {"ts", integer()},
                     {"dur", integer()},
                     {"args", task}}),
  });
}

}  // namespace

void add_chart_schemas(ApiSchemas& api) {
  const Property step{"step_ms", integer()};
  const Schema ended =
      record({{"time_ms", integer()}, {"finished", integer()}, {"failed", integer()}});
  api.define_answer("throughput", "Throughput", over_a_period({step, {"points", array_of(ended)}}));
  api.define_answer(
      "samples", "Samples",
      over_a_period({
          step,
          {"nodes",
           sample_points({"cpu_percent", "memory_used", "memory_total", "object_store_used",
                          "spilled_bytes", "gpu_percent", "gpu_memory_used", "gpu_memory_total"})},
          {"resources", sample_points({"cpu_held", "cpu_total", "gpu_held", "gpu_total"})},
      }));
  api.define_answer(
      "metric_chart", "MetricChart",
      over_a_period({step,
                     {"name", text()},
                     {"type", text()},
                     {"label_values", map_of(array_of(text())),
                      "Up to 100 of each label's values among the series that match."},
                     {"lines", array_of(metric_line())}}));
  api.define_answer(
      "timeline/lanes", "Lanes",
      over_a_period({
          {"tasks", integer()},
          {"workers", integer()},
          {"aggregated", boolean(), "Whether the lanes have buckets instead of spans."},
          {"lanes", array_of(timeline_lane(api))},
      }));
  api.define_answer("timeline", "ChromeTrace", array_of(trace_event()));
}

}  // namespace rayscope::schema
