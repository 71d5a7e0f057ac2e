#include <deque>
#include <string>

#include "base/counters.h"
#include "ray/agent/metric_decoders.h"
#include "ray/wire_reader.h"

namespace rayscope {
namespace {

// Field numbers of OTLP 1.x, by message.
constexpr std::uint64_t kRequestResources = 1, kResourceScopes = 2, kScopeMetrics = 2;
constexpr std::uint64_t kMetricName = 1, kMetricHelp = 2, kMetricGauge = 5, kMetricSum = 7,
                        kMetricHistogram = 9, kMetricExponentialHistogram = 10, kMetricSummary = 11;
constexpr std::uint64_t kDataPoints = 1, kDataTemporality = 2, kDataIsMonotonic = 3;
constexpr std::uint64_t kNumberDouble = 4, kNumberInteger = 6, kNumberAttributes = 7;
constexpr std::uint64_t kHistogramSum = 5, kHistogramBuckets = 6, kHistogramBounds = 7,
                        kHistogramAttributes = 9;
constexpr std::uint64_t kAttributeKey = 1, kAttributeValue = 2;
constexpr std::uint64_t kValueText = 1, kValueBool = 2, kValueInteger = 3, kValueDouble = 4;
constexpr std::uint64_t kCumulative = 2;

LossCounter unsupported_metrics(
    "otlp_metric_type", "OTLP summaries and exponential histograms, which Ray never sends.");

template <typename Fixed64>
void append_numbers(std::vector<double>& numbers, std::string_view bytes) {
  for (; bytes.size() >= sizeof(Fixed64); bytes.remove_prefix(sizeof(Fixed64))) {
    Fixed64 number{};
    bytes.copy(reinterpret_cast<char*>(&number), sizeof(number));
    numbers.push_back(static_cast<double>(number));
  }
}

class OtlpDecoder {
 public:
  explicit OtlpDecoder(MetricSink& sink) : sink_(sink) {
    point_.labels = [this] { return read_labels(); };
  }

  bool read_request(std::string_view request) {
    return each(request, kRequestResources, [this](std::string_view resource) {
      return each(resource, kResourceScopes, [this](std::string_view scope) {
        return each(scope, kScopeMetrics,
                    [this](std::string_view metric) { return read_metric(metric); });
      });
    });
  }

 private:
  template <typename Visit>
  static bool each(std::string_view message, std::uint64_t number, const Visit& visit) {
    WireReader field(message);
    while (field.next()) {
      if (field.number() == number && !visit(field.bytes())) return false;
    }
    return !field.failed();
  }

  bool read_metric(std::string_view metric) {
    MetricInfo info;
    std::string_view data;
    WireReader field(metric);
    while (field.next()) {
      switch (field.number()) {
        case kMetricName:
          info.name = field.bytes();
          break;
        case kMetricHelp:
          info.help = field.bytes();
          break;
        case kMetricGauge:
          data = field.bytes();
          break;
        case kMetricSum:
        case kMetricHistogram:
          info.kind = field.number() == kMetricSum ? MetricKind::Sum : MetricKind::Histogram;
          data = field.bytes();
          break;
        case kMetricExponentialHistogram:
        case kMetricSummary:
          unsupported_metrics.add();
          break;
        default:
          break;
      }
    }
    return !field.failed() && read_data(info, data);
  }

  bool read_data(MetricInfo& info, std::string_view data) {
    // These two follow the points on the wire.
    for (WireReader field(data); info.kind != MetricKind::Gauge && field.next();) {
      if (field.number() == kDataTemporality) info.cumulative = field.integer() == kCumulative;
      if (field.number() == kDataIsMonotonic && field.integer() != 0 &&
          info.kind == MetricKind::Sum) {
        info.kind = MetricKind::Counter;
      }
    }
    sink_.begin(info);
    is_histogram_ = info.kind == MetricKind::Histogram;
    return each(data, kDataPoints, [this](std::string_view point) { return read_point(point); });
  }

  std::uint64_t attributes_number() const {
    return is_histogram_ ? kHistogramAttributes : kNumberAttributes;
  }

  bool read_point(std::string_view point) {
    point_.value = 0;
    bounds_.clear();
    buckets_.clear();
    attributes_ = {};
    WireReader field(point);
    for (const char* start = field.position(); field.next(); start = field.position()) {
      if (field.number() == attributes_number()) {
        attributes_ = {attributes_.empty() ? start : attributes_.data(), field.position()};
      } else if (is_histogram_) {
        if (field.number() == kHistogramSum) point_.value = field.real();
        if (field.number() == kHistogramBounds) append_numbers<double>(bounds_, field.bytes());
        if (field.number() == kHistogramBuckets) {
          append_numbers<std::uint64_t>(buckets_, field.bytes());
        }
      } else if (field.number() == kNumberDouble) {
        point_.value = field.real();
      } else if (field.number() == kNumberInteger) {
        point_.value = static_cast<double>(static_cast<std::int64_t>(field.integer()));
      }
    }
    if (field.failed()) return false;
    point_.label_hash = hash_with(0, attributes_);
    point_.bounds = bounds_;
    point_.buckets = buckets_;
    sink_.add(point_);
    return true;
  }

  LabelViews read_labels() {
    spelled_.clear();
    LabelViews labels;
    each(attributes_, attributes_number(), [&](std::string_view attribute) {
      auto& [key, value] = labels.emplace_back();
      for (WireReader field(attribute); field.next();) {
        if (field.number() == kAttributeKey) key = field.bytes();
        if (field.number() == kAttributeValue) value = read_value(field.bytes());
      }
      return true;
    });
    return labels;
  }

  std::string_view read_value(std::string_view any_value) {
    WireReader field(any_value);
    if (!field.next()) return {};
    switch (field.number()) {
      case kValueText:
        return field.bytes();
      case kValueBool:
        return field.integer() != 0 ? "true" : "false";
      case kValueInteger:
        return spelled_.emplace_back(std::to_string(static_cast<std::int64_t>(field.integer())));
      case kValueDouble:
        return spelled_.emplace_back(fmt::format("{}", field.real()));
      default:
        return {};
    }
  }

  MetricSink& sink_;
  MetricPoint point_;
  bool is_histogram_ = false;
  std::string_view attributes_;  // from the point's first attribute to the end of its last
  std::vector<double> bounds_;
  std::vector<double> buckets_;
  std::deque<std::string> spelled_;  // values that are not text on the wire
};

}  // namespace

Status decode_otlp(std::string_view request, MetricSink& sink) {
  if (OtlpDecoder(sink).read_request(request)) return {};
  return invalid("the request is not a valid OTLP metrics export");
}

}  // namespace rayscope
