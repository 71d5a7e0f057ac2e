#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/library_metrics.h"

namespace rayscope {

// A native agent writes this before a series, followed by the milliseconds since it changed.
inline constexpr std::string_view kAgeComment = "# AGE ";
inline constexpr std::string_view kRefusedPointsMetric = "rayscope_metric_points_over_cap_total";

// One series as a node has it now.
struct MetricReading {
  std::string name;
  MetricKind kind = MetricKind::Gauge;
  std::string labels;  // as written, without the braces or a bucket's `le`
  double value = 0;    // of a histogram, its count
  double sum = 0;
  std::vector<double> bounds;
  std::vector<double> buckets;  // one more than `bounds`, not cumulative
  std::int64_t age_ms = 0;
};

MetricLabels parse_labels(std::string_view text);

// Picks the series that are recorded out of Prometheus text. Lines that it cannot read, and values
// that are not finite, are counted and passed over.
class MetricTextReader {
 public:
  explicit MetricTextReader(std::function<void(MetricReading)> take) : take_(std::move(take)) {}

  void read_line(std::string_view line);
  // Gives up the histogram whose lines came last.
  void finish();

  // By family, the points that the node's agent has refused because it holds too many series.
  const std::map<std::string, std::int64_t>& refused_points() const { return refused_points_; }

 private:
  void read_comment(std::string_view line);
  void add_to_histogram(std::string_view part, std::string_view labels, double value);

  std::function<void(MetricReading)> take_;
  std::string family_;
  MetricKind kind_ = MetricKind::Gauge;
  std::int64_t age_ms_ = 0;
  std::optional<MetricReading> histogram_;
  std::map<std::string, std::int64_t> refused_points_;
};

}  // namespace rayscope
