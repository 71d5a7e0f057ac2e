#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/column.h"
#include "model/metric_report.h"

// How the values of metrics are spelled in the store.

namespace rayscope {

inline const char* stored_kind(MetricKind kind) {
  return kind == MetricKind::Histogram ? "histogram"
                                       : (kind == MetricKind::Counter ? "counter" : "gauge");
}

inline MetricKind kind_named(std::string_view name) {
  return name == "histogram" ? MetricKind::Histogram
                             : (name == "counter" ? MetricKind::Counter : MetricKind::Gauge);
}

inline Value stored_numbers(std::span<const double> numbers) {
  if (numbers.empty()) return {};
  std::string text;
  for (const double number : numbers) text += fmt::format("{}{}", text.empty() ? '[' : ',', number);
  return text + "]";
}

inline std::vector<double> numbers_in(std::string_view stored) {
  std::vector<double> numbers;
  if (stored.empty()) return numbers;
  if (const Result<Json> array = parse_json(stored)) {
    for (const Json& number : elements(*array)) numbers.push_back(number_of(number).value_or(0));
  }
  return numbers;
}

}  // namespace rayscope
