#pragma once

#include <string_view>

#include "base/result.h"
#include "model/metric_report.h"

// Decoders for the two protocols in which Ray's processes report metrics.
namespace rayscope {

inline constexpr const char* kOtlpExportMethod =
    "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export";
inline constexpr const char* kOpenCensusMethod = "/ray.rpc.ReporterService/ReportOCMetrics";

// If the request is malformed, the sink has already received the points before the fault.
Status decode_otlp(std::string_view request, MetricSink& sink);

// With `counters_as_gauges`, a user's counter also appears without `_total`, as in Ray.
Status decode_opencensus(std::string_view request, bool counters_as_gauges, MetricSink& sink);

}  // namespace rayscope
