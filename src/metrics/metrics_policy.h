#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "model/metric_report.h"

namespace re2 {
class RE2;
}

namespace rayscope {

// A regular expression that must match a whole family name.
class NamePattern {
 public:
  NamePattern() = default;
  static Result<NamePattern> compile(const std::string& expression);

  bool is_set() const { return expression_ != nullptr; }
  bool matches(std::string_view name) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

// Which series the registry keeps, and for how long.
struct MetricsPolicy {
  enum class Cardinality : std::uint8_t { Legacy, Recommended, Low };

  std::size_t max_series = 500'000;
  NamePattern allow;
  NamePattern deny;
  Cardinality cardinality = Cardinality::Recommended;
  Millis worker_timeout = 120s;

  bool exports(std::string_view family) const;
  // Whether series that differ only in `label` are shown as one.
  bool sums_over(const MetricInfo& info, std::string_view label) const;
};

// Reads the policy from the environment. An invalid setting is logged and left at its default,
// because the node would go down if the agent refused to start.
MetricsPolicy load_metrics_policy();

// Returns `fallback` if the variable is unset, or after logging that its value is invalid.
std::int64_t positive_setting(const char* variable, std::int64_t fallback);

}  // namespace rayscope
