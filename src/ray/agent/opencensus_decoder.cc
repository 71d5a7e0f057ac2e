#include "base/counters.h"
#include "base/text.h"
#include "ray/agent/metric_decoders.h"
#include "ray/ids.h"
#include "ray/metrics_report.pb.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {
namespace {

namespace census = opencensus::proto::metrics::v1;
using Descriptor = census::MetricDescriptor;

LossCounter unusable_series("opencensus_series",
                            "OpenCensus series of an unknown type, or with too few labels.");

std::optional<MetricKind> kind_of(const Descriptor& descriptor) {
  switch (descriptor.type()) {
    case Descriptor::GAUGE_INT64:
    case Descriptor::GAUGE_DOUBLE:
      return MetricKind::Gauge;
    case Descriptor::CUMULATIVE_INT64:
    case Descriptor::CUMULATIVE_DOUBLE:
      return MetricKind::Counter;
    case Descriptor::CUMULATIVE_DISTRIBUTION:
      return MetricKind::Histogram;
    default:
      return {};
  }
}

// Ray's exporter appends the unit to the name of an integer counter, and of no other metric.
std::string name_of(const Descriptor& descriptor) {
  std::string name = descriptor.name();
  if (descriptor.type() != Descriptor::CUMULATIVE_INT64 || descriptor.unit().empty()) return name;
  if (name.ends_with("_total")) name.resize(name.rfind('_'));
  const std::string suffix = "_" + descriptor.unit();
  return name.ends_with(suffix) ? name : name + suffix;
}

void report_series(const Descriptor& descriptor, const census::TimeSeries& series,
                   MetricSink& sink) {
  if (series.label_values_size() != descriptor.label_keys_size()) {
    unusable_series.add();
    return;
  }
  LabelViews labels;
  for (int i = 0; i < descriptor.label_keys_size(); ++i) {
    labels.emplace_back(descriptor.label_keys(i).key(), series.label_values(i).value());
  }
  for (const census::Point& point : series.points()) {
    const auto& distribution = point.distribution_value();
    const auto& bounds = distribution.bucket_options().explicit_().bounds();
    std::vector<double> buckets;
    for (const auto& bucket : distribution.buckets()) {
      buckets.push_back(static_cast<double>(bucket.count()));
    }
    // A point sets only one of these three, and the others read as zero.
    const double value =
        static_cast<double>(point.int64_value()) + point.double_value() + distribution.sum();
    sink.add({.label_hash = hash_of(labels),
              .labels = [&labels] { return labels; },
              .value = value,
              .bounds = {bounds.data(), static_cast<std::size_t>(bounds.size())},
              .buckets = buckets});
  }
}

}  // namespace

Status decode_opencensus(std::string_view request, bool counters_as_gauges, MetricSink& sink) {
  ray::rpc::ReportOCMetricsRequest report;
  TRY(RpcServer::parse_request(request, report));
  // The raylet and the GCS send the nil id.
  const std::string reporter = is_nil(report.worker_id()) ? "" : to_hex(report.worker_id());

  for (const census::Metric& metric : report.metrics()) {
    const Descriptor& descriptor = metric.metric_descriptor();
    const std::string name = name_of(descriptor);
    const auto report_as = [&](MetricKind kind) {
      sink.begin({name, descriptor.description(), kind, MetricOrigin::OpenCensus, true, reporter});
      for (const auto& series : metric.timeseries()) report_series(descriptor, series, sink);
    };
    if (const auto kind = kind_of(descriptor)) {
      report_as(*kind);
    } else {
      unusable_series.add(metric.timeseries_size());
    }
    if (counters_as_gauges && descriptor.type() == Descriptor::CUMULATIVE_DOUBLE &&
        !name.ends_with("_total")) {
      report_as(MetricKind::Sum);
    }
  }
  return {};
}

}  // namespace rayscope
