#pragma once

#include <set>

#include "analysis/charts.h"
#include "model/library_metrics.h"

// One recorded metric over time. A line adds up the series of every process that has reported it,
// so it carries on when a replica or an agent is replaced.

namespace rayscope {

struct MetricQuery {
  std::string name;     // "ray_" in front and "_total" behind may be left out
  MetricLabels labels;  // that a series must have
  // The labels that tell lines apart, which may include node_id and worker_id. All of the metric's
  // own if there is none.
  std::optional<std::vector<std::string>> by;
  std::optional<double> last_ms;
  std::optional<Period> period;  // in place of last_ms; it is cut to the cluster's life
};

// A figure is missing if it is not known, or does not apply to the metric's kind.
struct MetricFigures {
  std::int64_t time_ms = 0;     // when the step begins
  std::optional<double> value;  // the sum of the gauges at its end, or the count in it
  std::optional<double> rate;   // that count, a second
  std::optional<double> mean;   // of the gauges, or of a histogram's observations
  std::optional<double> p50;
  std::optional<double> p95;
  std::optional<double> p99;
};

inline constexpr std::array<std::pair<std::string_view, std::optional<double> MetricFigures::*>, 6>
    kMetricFigures = {{{"value", &MetricFigures::value},
                       {"rate", &MetricFigures::rate},
                       {"mean", &MetricFigures::mean},
                       {"p50", &MetricFigures::p50},
                       {"p95", &MetricFigures::p95},
                       {"p99", &MetricFigures::p99}}};

struct MetricLine {
  MetricLabels labels;
  std::int64_t series = 0;
  MetricFigures overall;  // with the whole period as one step
  std::vector<MetricFigures> points;
};

struct MetricChart {
  std::string name;
  std::string type;
  TimeAxis axis;
  std::vector<MetricLine> lines;
  // The values that each label has among the series that match, up to a bound.
  std::map<std::string, std::set<std::string>> label_values;
};

Result<Answer<MetricChart>> metric_chart(StateService& state, const MetricQuery& query,
                                         Deadline deadline);

}  // namespace rayscope
