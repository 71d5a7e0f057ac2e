// Requests are read in place. Generated code would copy every label of every point, although nearly
// all points belong to series that the registry already knows.

#include <deque>
#include <memory>
#include <string>

#include "base/counters.h"
#include "ray/agent/metric_decoders.h"
#include "ray/protobuf_fields.h"

namespace rayscope {
namespace {

// Field numbers of OTLP 1.x, by message.
constexpr std::uint32_t kRequestResources = 1, kResourceScopes = 2, kScopeMetrics = 2;
constexpr std::uint32_t kMetricName = 1, kMetricHelp = 2, kMetricGauge = 5, kMetricSum = 7,
                        kMetricHistogram = 9, kMetricExponentialHistogram = 10, kMetricSummary = 11;
constexpr std::uint32_t kDataPoints = 1, kDataTemporality = 2, kDataIsMonotonic = 3;
constexpr std::uint32_t kNumberDouble = 4, kNumberInteger = 6, kNumberAttributes = 7;
constexpr std::uint32_t kHistogramSum = 5, kHistogramBuckets = 6, kHistogramBounds = 7,
                        kHistogramAttributes = 9;
constexpr std::uint32_t kAttributeKey = 1, kAttributeValue = 2;
constexpr std::uint32_t kValueText = 1, kValueBool = 2, kValueInteger = 3, kValueDouble = 4;
constexpr std::uint32_t kCumulative = 2;

LossCounter unsupported_metrics(
    "otlp_metric_type", "OTLP summaries and exponential histograms, which Ray never sends.");

// Unlike get_packed_double(), this ignores a partial last number and does not fail the request.
template <typename Fixed64>
void append_packed(std::vector<double>& numbers, std::string_view bytes) {
  const protozero::const_fixed_iterator<Fixed64> first(std::to_address(bytes.begin()));
  numbers.insert(numbers.end(), first, first + std::ssize(bytes) / std::ptrdiff_t{sizeof(Fixed64)});
}

// Calls `visit` with each message in the field `number`. Throws if `message` is malformed.
template <typename Visit>
void for_each_message(std::string_view message, std::uint32_t number, const Visit& visit) {
  for (pbf_reader field(message); field.next(number, protozero::pbf_wire_type::length_delimited);)
    visit(field.get_view());
}

class OtlpDecoder {
 public:
  explicit OtlpDecoder(MetricSink& sink) : sink_(sink) {
    point_.labels = [this] { return read_labels(); };
  }

  // Throws protozero::exception if the request is malformed.
  void read_request(std::string_view request) {
    for_each_message(request, kRequestResources, [this](std::string_view resource) {
      for_each_message(resource, kResourceScopes, [this](std::string_view scope) {
        for_each_message(scope, kScopeMetrics, [this](auto metric) { read_metric(metric); });
      });
    });
  }

 private:
  void read_metric(std::string_view metric) {
    MetricInfo info;
    std::string_view data;
    for (pbf_reader field(metric); field.next();) {
      switch (field.tag_and_type()) {
        case bytes_field(kMetricName):
          info.name = field.get_view();
          break;
        case bytes_field(kMetricHelp):
          info.help = field.get_view();
          break;
        case bytes_field(kMetricGauge):
          data = field.get_view();
          break;
        case bytes_field(kMetricSum):
        case bytes_field(kMetricHistogram):
          info.kind = field.tag() == kMetricSum ? MetricKind::Sum : MetricKind::Histogram;
          data = field.get_view();
          break;
        case bytes_field(kMetricExponentialHistogram):
        case bytes_field(kMetricSummary):
          field.skip();
          unsupported_metrics.add();
          break;
        default:
          field.skip();
      }
    }
    if (info.kind != MetricKind::Gauge) read_aggregation(data, info);
    sink_.begin(info);
    is_histogram_ = info.kind == MetricKind::Histogram;
    for_each_message(data, kDataPoints, [this](std::string_view point) { read_point(point); });
  }

  // These fields follow the points on the wire, but the sink needs them first.
  static void read_aggregation(std::string_view data, MetricInfo& info) {
    for_each_field(data, [&](pbf_reader& field) {
      if (field.tag_and_type() == varint_field(kDataTemporality)) {
        info.cumulative = field.get_uint64() == kCumulative;
      } else if (field.tag_and_type() == varint_field(kDataIsMonotonic) &&
                 field.get_uint64() != 0 && info.kind == MetricKind::Sum) {
        info.kind = MetricKind::Counter;
      }
    });
  }

  std::uint32_t attributes_number() const {
    return is_histogram_ ? kHistogramAttributes : kNumberAttributes;
  }

  void read_point(std::string_view point) {
    point_.value = 0;
    bounds_.clear();
    buckets_.clear();
    attributes_ = {};
    pbf_reader field(point);
    for (const auto* start = point.begin(); field.next(); start = field.data().begin()) {
      if (field.tag_and_type() == bytes_field(attributes_number())) {
        field.skip();
        attributes_ = {attributes_.empty() ? start : attributes_.begin(), field.data().begin()};
      } else if (is_histogram_) {
        read_histogram_field(field);
      } else if (field.tag_and_type() == fixed64_field(kNumberDouble)) {
        point_.value = field.get_double();
      } else if (field.tag_and_type() == fixed64_field(kNumberInteger)) {
        point_.value = static_cast<double>(field.get_sfixed64());
      } else {
        field.skip();
      }
    }
    point_.label_hash = hash_with(0, attributes_);
    point_.bounds = bounds_;
    point_.buckets = buckets_;
    sink_.add(point_);
  }

  // A sender may write a repeated number either packed or one field at a time.
  void read_histogram_field(pbf_reader& field) {
    switch (field.tag_and_type()) {
      case fixed64_field(kHistogramSum):
        point_.value = field.get_double();
        break;
      case bytes_field(kHistogramBounds):
        return append_packed<double>(bounds_, field.get_view());
      case fixed64_field(kHistogramBounds):
        return bounds_.push_back(field.get_double());
      case bytes_field(kHistogramBuckets):
        return append_packed<std::uint64_t>(buckets_, field.get_view());
      case fixed64_field(kHistogramBuckets):
        return buckets_.push_back(static_cast<double>(field.get_fixed64()));
      default:
        field.skip();
    }
  }

  // The sink calls this in the middle of an update, so it must not throw. The unreadable part of an
  // attribute reads as empty.
  LabelViews read_labels() {
    formatted_values_.clear();
    LabelViews labels;
    for_each_field(attributes_, [&](pbf_reader& attribute) {
      if (attribute.tag_and_type() != bytes_field(attributes_number())) return;
      auto& label = labels.emplace_back();
      for_each_field(attribute.get_view(), [&](pbf_reader& field) {
        if (field.tag_and_type() == bytes_field(kAttributeKey)) {
          label.first = field.get_view();
        } else if (field.tag_and_type() == bytes_field(kAttributeValue)) {
          label.second = read_value(field.get_view());
        }
      });
    });
    return labels;
  }

  std::string_view read_value(std::string_view any_value) try {
    pbf_reader field(any_value);
    if (!field.next()) return {};
    switch (field.tag_and_type()) {
      case bytes_field(kValueText):
        return field.get_view();
      case varint_field(kValueBool):
        return field.get_uint64() != 0 ? "true" : "false";
      case varint_field(kValueInteger):
        return formatted_values_.emplace_back(std::to_string(field.get_int64()));
      case fixed64_field(kValueDouble):
        return formatted_values_.emplace_back(fmt::format("{}", field.get_double()));
      default:
        return {};
    }
  } catch (const protozero::exception&) {
    return {};
  }

  MetricSink& sink_;
  MetricPoint point_;
  bool is_histogram_ = false;
  std::string_view attributes_;  // from the point's first attribute to the end of its last
  std::vector<double> bounds_;
  std::vector<double> buckets_;
  std::deque<std::string> formatted_values_;  // label values that are numbers on the wire
};

}  // namespace

Status decode_otlp(std::string_view request, MetricSink& sink) try {
  OtlpDecoder(sink).read_request(request);
  return {};
} catch (const protozero::exception&) {
  return invalid("the request is not a valid OTLP metrics export");
}

}  // namespace rayscope
