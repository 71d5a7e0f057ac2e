#include "metrics/metrics_policy.h"

#include <re2/re2.h>

#include "base/log.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

NamePattern pattern_setting(const char* variable) {
  const auto expression = env(variable);
  if (!expression) return {};
  auto pattern = NamePattern::compile(*expression);
  if (pattern) return *std::move(pattern);
  log_error("ignoring {}: {}", variable, pattern.error().message);
  return {};
}

}  // namespace

Result<NamePattern> NamePattern::compile(const std::string& expression) {
  NamePattern pattern;
  pattern.expression_ = std::make_shared<const re2::RE2>(expression, re2::RE2::Quiet);
  if (pattern.expression_->ok()) return pattern;
  return invalid("{} is not a regular expression: {}", quote(expression),
                 pattern.expression_->error());
}

bool NamePattern::matches(std::string_view name) const {
  return is_set() && re2::RE2::FullMatch({name.data(), name.size()}, *expression_);
}

bool MetricsPolicy::exports(std::string_view family) const {
  return (!allow.is_set() || allow.matches(family)) && !deny.matches(family);
}

bool MetricsPolicy::sums_over(const MetricInfo& info, std::string_view label) const {
  if (cardinality == Cardinality::Legacy || info.kind == MetricKind::Histogram) return false;
  const bool by_name =
      info.name == "tasks" || info.name == "actors" || info.name == "task_retry_submissions";
  if (label == "Name") return by_name && cardinality == Cardinality::Low;
  return label == "WorkerId" && (by_name || info.name == "object_recovery_attempts" ||
                                 info.origin == MetricOrigin::OpenCensus);
}

std::int64_t positive_setting(const char* variable, std::int64_t fallback) {
  constexpr std::int64_t kMost = 1'000'000'000;
  const auto text = env(variable);
  if (!text) return fallback;
  const auto value = parse_int(*text);
  if (value && *value > 0) return std::min(*value, kMost);
  log_error("ignoring {}: {} is not a positive whole number", variable, quote(*text));
  return fallback;
}

MetricsPolicy load_metrics_policy() {
  MetricsPolicy policy;
  policy.max_series = static_cast<std::size_t>(positive_setting(
      "RAYSCOPE_METRICS_MAX_SERIES", static_cast<std::int64_t>(policy.max_series)));
  policy.allow = pattern_setting("RAYSCOPE_METRICS_ALLOW");
  policy.deny = pattern_setting("RAYSCOPE_METRICS_DENY");
  policy.worker_timeout =
      std::chrono::seconds(positive_setting("RAY_WORKER_TIMEOUT_S", policy.worker_timeout / 1s));
  const std::string level = to_lower(env("RAY_metric_cardinality_level").value_or("recommended"));
  if (level != "recommended") {
    policy.cardinality =
        level == "low" ? MetricsPolicy::Cardinality::Low : MetricsPolicy::Cardinality::Legacy;
  }
  return policy;
}

}  // namespace rayscope
