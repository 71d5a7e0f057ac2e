#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// Metric points on their way from a decoder to the registry. Everything here is borrowed from the
// request, and lasts for one call of a MetricSink.
namespace rayscope {

enum class MetricKind : std::uint8_t {
  Gauge,
  Counter,
  Sum,  // adds up like a counter but may fall, so Prometheus sees a gauge
  Histogram,
};

// Ray names and merges series differently on each of its two paths.
enum class MetricOrigin : std::uint8_t { Otlp, OpenCensus, Agent };

using LabelViews = std::vector<std::pair<std::string_view, std::string_view>>;

struct MetricPoint {
  // A hash that is equal only for equal labels. A known series is found by it alone, so the labels
  // are decoded once per series and not once per point.
  std::uint64_t label_hash = 0;
  std::function<LabelViews()> labels;
  double value = 0;  // of a histogram, the sum
  std::span<const double> bounds;
  std::span<const double> buckets;  // one more than `bounds`, not cumulative
};

struct MetricInfo {
  std::string_view name;
  std::string_view help;
  MetricKind kind = MetricKind::Gauge;
  MetricOrigin origin = MetricOrigin::Otlp;
  bool cumulative = false;  // each point is the total so far, not the change
  // The process that reports. If empty, the WorkerId or Component label identifies it.
  std::string_view reporter;
};

class MetricSink {
 public:
  virtual ~MetricSink() = default;
  // The points that follow belong to `info`.
  virtual void begin(const MetricInfo& info) = 0;
  virtual void add(const MetricPoint& point) = 0;
};

inline std::uint64_t hash_with(std::uint64_t seed, std::string_view bytes) {
  constexpr std::uint64_t kOddMixer = 0x9e3779b97f4a7c15;
  return ((seed ^ (seed >> 29U)) * kOddMixer) + std::hash<std::string_view>{}(bytes);
}

inline std::uint64_t hash_of(const LabelViews& labels) {
  std::uint64_t hash = 0;
  for (const auto& [key, value] : labels) hash = hash_with(hash_with(hash, key), value);
  return hash;
}

}  // namespace rayscope
