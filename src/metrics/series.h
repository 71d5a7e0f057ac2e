#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.h"
#include "model/metric_report.h"

// The registry's data. A family is one Prometheus metric, and has a series for each set of labels.
// Several processes may report into one series, whose value is then the sum of their shares.
namespace rayscope {

// A process that reports metrics.
struct Reporter {
  Clock::time_point last_report;
  bool is_silent = false;  // probably dead, so its gauges are hidden
  std::size_t shares = 0;

  void note_report(Clock::time_point now) {
    last_report = now;
    is_silent = false;
  }
};

struct Reading {
  double value = 0;             // for a histogram, the sum of its observations
  std::vector<double> buckets;  // not cumulative

  void add(double amount, std::span<const double> counts);
};

struct BucketBounds {
  std::vector<double> values;
  std::vector<std::string> texts;  // the `le` labels; empty for a repeated or infinite bound

  explicit BucketBounds(std::span<const double> bounds);
};

struct Series;

// What one reporter has contributed to a series under one set of labels.
struct Share {
  Series* series = nullptr;
  Reporter* reporter = nullptr;
  Reading reading;
  Clock::time_point updated;
  std::uint64_t index_key = 0;
  std::uint64_t merged_labels = 0;  // a hash of the labels that the series sums over
};

struct Family;

struct Series {
  Family* family = nullptr;
  std::vector<std::unique_ptr<Share>> shares;
  Reading retired;  // from shares that have ended, so that the total never falls
  std::shared_ptr<const BucketBounds> bounds;
  Clock::time_point changed;
  bool belongs_to_one_worker = false;

  // How many series this counts as. To Prometheus, each bucket of a histogram is a series, and so
  // are its sum and its count.
  std::size_t weight() const {
    return weight_of(bounds != nullptr, bounds ? bounds->values.size() : 0);
  }
  static std::size_t weight_of(bool is_histogram, std::size_t bounds) {
    return is_histogram ? bounds + 3 : 1;
  }

  // False for a negative or non-finite count, and for a histogram whose buckets are inconsistent.
  static bool is_valid(const MetricInfo& info, const MetricPoint& point);
  // Returns whether the point changed the series.
  bool apply(Share& share, const MetricInfo& info, const MetricPoint& point);
};

struct Family {
  std::string name;
  std::string help;
  MetricKind kind = MetricKind::Gauge;
  bool is_from_agent = false;
  bool is_recorded = false;
  bool is_heartbeat = false;
  Clock::time_point changed;
  std::map<std::string, Series, std::less<>> series;  // by label text
  std::shared_ptr<const BucketBounds> latest_bounds;
  std::size_t weight = 0;

  // Every name that the family's lines start with.
  static std::vector<std::string> sample_names(const std::string& name, MetricKind kind);

  // Appends nothing for a gauge whose reporters are all silent.
  void append_series(std::string& out, std::string_view labels, const Series& one) const;
};

}  // namespace rayscope
