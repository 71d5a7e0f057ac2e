#include "metrics/series.h"

#include <algorithm>
#include <cmath>

#include "metrics/prometheus_text.h"

namespace rayscope {
namespace {

bool has_restarted(const Reading& before, MetricKind kind, const MetricPoint& now) {
  if (kind == MetricKind::Counter) return now.value < before.value;
  for (std::size_t i = 0; i < before.buckets.size(); ++i) {
    if (now.buckets[i] < before.buckets[i]) return true;
  }
  return false;
}

void append_histogram(std::string& out, const std::string& name, std::string_view labels,
                      const BucketBounds& bounds, const Reading& total) {
  double count = 0;
  for (std::size_t i = 0; i < total.buckets.size(); ++i) {
    count += total.buckets[i];
    if (bounds.texts[i].empty()) continue;
    out.append(name).append("_bucket{").append(labels);
    out.append(labels.empty() ? "le=\"" : ",le=\"").append(bounds.texts[i]).append("\"} ");
    append_number(out, count);
    out += '\n';
  }
  out += name;
  append_sample(out, "_count", labels, count);
  out += name;
  append_sample(out, "_sum", labels, total.value);
}

}  // namespace

void Reading::add(double amount, std::span<const double> counts) {
  value += amount;
  if (buckets.size() < counts.size()) buckets.resize(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) buckets[i] += counts[i];
}

BucketBounds::BucketBounds(std::span<const double> bounds) : values(bounds.begin(), bounds.end()) {
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const bool repeats = i + 1 < bounds.size() && bounds[i + 1] == bounds[i];
    texts.push_back(repeats || std::isinf(bounds[i]) ? "" : bound_text(bounds[i]));
  }
  texts.emplace_back("+Inf");
}

bool Series::is_valid(const MetricInfo& info, const MetricPoint& point) {
  if (info.kind == MetricKind::Gauge) return true;
  if (info.kind != MetricKind::Histogram) {
    return std::isfinite(point.value) && (info.kind == MetricKind::Sum || point.value >= 0);
  }
  return point.buckets.size() == point.bounds.size() + 1 && std::ranges::is_sorted(point.bounds) &&
         std::ranges::none_of(point.bounds, [](double bound) { return std::isnan(bound); }) &&
         std::ranges::none_of(point.buckets, [](double count) { return count < 0; });
}

bool Series::apply(Share& share, const MetricInfo& info, const MetricPoint& point) {
  Reading& reading = share.reading;
  if (info.kind == MetricKind::Gauge) {
    return std::exchange(reading.value, point.value) != point.value;
  }
  const bool is_change =
      info.cumulative
          ? point.value != reading.value || !std::ranges::equal(point.buckets, reading.buckets)
          : point.value != 0 || std::ranges::any_of(point.buckets, std::identity());
  if (info.cumulative) {
    if (has_restarted(reading, info.kind, point)) retired.add(reading.value, reading.buckets);
    reading.value = 0;
    reading.buckets.clear();
  }
  reading.add(point.value, bounds ? point.buckets : std::span<const double>());
  return is_change;
}

std::vector<std::string> Family::sample_names(const std::string& name, MetricKind kind) {
  if (kind != MetricKind::Histogram) return {name};
  return {name, name + "_bucket", name + "_count", name + "_sum"};
}

void Family::append_series(std::string& out, std::string_view labels, const Series& one) const {
  Reading total = one.retired;
  bool is_shown = kind != MetricKind::Gauge;
  for (const auto& share : one.shares) {
    if (kind == MetricKind::Gauge && share->reporter->is_silent) continue;
    total.add(share->reading.value, share->reading.buckets);
    is_shown = true;
  }
  if (one.bounds) {
    append_histogram(out, name, labels, *one.bounds, total);
  } else if (is_shown) {
    append_sample(out, name, labels, total.value);
  }
}

}  // namespace rayscope
