#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/library.h"
#include "model/metric_report.h"

// The metrics that are recorded: those of Ray's libraries, and users' own.

namespace rayscope {

// Rates and percentiles of the present are taken over this long.
inline constexpr std::int64_t kRecentWindowMs = 60'000;
// By default, each of Ray's processes reports its metrics this often.
inline constexpr std::int64_t kReportIntervalMs = 10'000;

// `component` is the series's label of that name.
bool is_recorded_metric(std::string_view family, std::string_view component);
// Nothing for a user's own metric.
std::optional<Library> library_of_metric(std::string_view family);
// Whether the rows of a library's resources are made from it.
bool is_fact_metric(std::string_view family);
// For such a metric, the label that names its dataset, application or run.
std::string_view subject_label_of(Library library);
// Whether it is reported again and again for as long as its subject exists. Nothing else says that
// a deployment was deleted, or that a dataset's executor is gone.
bool is_heartbeat_metric(std::string_view family);

using MetricLabels = std::map<std::string, std::string, std::less<>>;

// One change of a series. The increases are those of a counter or a histogram. They are unknown for
// the first look at a series that may be old.
struct MetricSample {
  std::int64_t time_ms = 0;
  std::optional<double> value;  // nothing once a gauge's process has ended
  std::optional<double> increase;
  std::int64_t span_ms = 0;  // if not 0, the increase took place during this long before time_ms
  double sum_increase = 0;
  std::vector<double> bucket_increases;

  // The part of its increase that falls after `from_ms`, up to and including `to_ms`.
  double share_in(std::int64_t from_ms, std::int64_t to_ms) const;
};

// A row of Resource::Metrics, with some of its samples.
struct RecordedSeries {
  std::string name;
  MetricKind kind = MetricKind::Gauge;
  MetricLabels labels;
  std::string node_id;
  std::string worker_id;
  bool live = true;
  double value = 0;  // of a histogram, its count
  double sum = 0;
  std::vector<double> bounds;
  std::vector<double> buckets;
  std::int64_t start_ms = 0;
  std::int64_t changed_ms = 0;
  std::int64_t reported_ms = 0;
  std::vector<MetricSample> samples;  // oldest first

  std::string_view label(std::string_view key) const {
    const auto found = labels.find(key);
    return found != labels.end() ? std::string_view(found->second) : "";
  }
};

// Adds up observations, also of histograms whose buckets differ.
class Distribution {
 public:
  void add(std::span<const double> bounds, std::span<const double> counts, double share = 1);
  double count() const;
  // Interpolates within the bucket that has it. Past the last bound, it gives that bound.
  std::optional<double> percentile(double percent) const;

 private:
  std::map<double, double> counts_;  // by upper bound
};

}  // namespace rayscope
