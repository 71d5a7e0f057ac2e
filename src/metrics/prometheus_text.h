#pragma once

#include <string>
#include <string_view>

#include "model/metric_report.h"

// Names, labels and numbers in Prometheus's text format, spelled as Ray's agent spells them.
namespace rayscope {

inline constexpr std::string_view kPrometheusContentType =
    "text/plain; version=0.0.4; charset=utf-8";

// Adds the prefix `ray_`, and to a counter the suffix `_total`, except to the agent's own names.
std::string family_name(const MetricInfo& info);

// `a="1",b="2"`, sorted by name. Empty values are left out, as Prometheus takes them for absent.
// The values of keys that get the same legal name are joined with ';'.
std::string label_text(const LabelViews& labels, MetricKind kind);

// The value of a bucket's `le`. Prometheus 2 compares it as text, so 1 has to be "1.0".
std::string bound_text(double bound);

void append_family_header(std::string& out, std::string_view name, std::string_view help,
                          MetricKind kind);
void append_number(std::string& out, double value);
void append_sample(std::string& out, std::string_view name, std::string_view labels, double value);

}  // namespace rayscope
