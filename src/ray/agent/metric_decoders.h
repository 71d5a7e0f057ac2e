#pragma once

#include <string_view>

#include "base/result.h"
#include "model/metric_report.h"

// The two forms in which Ray's processes report metrics.
namespace rayscope {

inline constexpr const char* kOtlpExportMethod =
    "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export";
inline constexpr const char* kOpenCensusMethod = "/ray.rpc.ReporterService/ReportOCMetrics";

// If a request breaks off, the points before the break have been handed over.
Status decode_otlp(std::string_view request, MetricSink& sink);

// With `counters_as_gauges`, a user's counter also appears without `_total`, as in Ray.
Status decode_opencensus(std::string_view request, bool counters_as_gauges, MetricSink& sink);

}  // namespace rayscope
