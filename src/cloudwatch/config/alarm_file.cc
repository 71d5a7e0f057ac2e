#include "cloudwatch/config/alarm_file.h"

#include <re2/re2.h>

#include <array>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

// These leave room for a node's id, and for the mark that alarms.cc adds.
constexpr std::size_t kMaxNameBytes = 200;
constexpr std::size_t kMaxDescriptionBytes = 800;
constexpr std::size_t kMaxActions = 5;
constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kDay = 24 * kHour;

constexpr auto kKeys = std::to_array<std::string_view>({"AlarmName",
                                                        "AlarmDescription",
                                                        "ActionsEnabled",
                                                        "OKActions",
                                                        "AlarmActions",
                                                        "InsufficientDataActions",
                                                        "MetricName",
                                                        "Namespace",
                                                        "Statistic",
                                                        "ExtendedStatistic",
                                                        "Dimensions",
                                                        "Period",
                                                        "Unit",
                                                        "EvaluationPeriods",
                                                        "DatapointsToAlarm",
                                                        "Threshold",
                                                        "ComparisonOperator",
                                                        "TreatMissingData",
                                                        "EvaluateLowSampleCountPercentile",
                                                        "Metrics",
                                                        "Tags",
                                                        "ThresholdMetricId"});
constexpr auto kComparisons = std::to_array<std::string_view>(
    {"GreaterThanThreshold", "GreaterThanOrEqualToThreshold", "LessThanThreshold",
     "LessThanOrEqualToThreshold", "LessThanLowerOrGreaterThanUpperThreshold",
     "LessThanLowerThreshold", "GreaterThanUpperThreshold"});
constexpr auto kStatistics =
    std::to_array<std::string_view>({"Average", "Maximum", "Minimum", "SampleCount", "Sum"});

void check_choice(const Setting& setting, const std::string& word,
                  std::span<const std::string_view> choices) {
  if (std::ranges::count(choices, word) > 0) return;
  setting.reject(fmt::format("cannot be {}. {}", quote(word), suggest(word, choices)));
}

void check_actions(const Setting& actions) {
  // The actions on an EC2 instance have no account.
  static const RE2 kArn(
      R"(arn:aws[a-z-]*:(automate:[a-z0-9-]+:ec2|[a-z0-9-]+:[a-z0-9-]*:(\d{12})?):[^\s<>]+)");
  if (actions.items().size() > kMaxActions) actions.reject("has more than 5 actions");
  for (const Setting& action : actions.items()) {
    if (RE2::FullMatch(action.text(), kArn)) continue;
    action.reject(
        fmt::format("is the placeholder {}, not an ARN. Name an action, such as an SNS topic, or "
                    "empty the list",
                    quote(action.text())));
  }
}

void check_metric(const Setting& alarm, std::int64_t periods) {
  alarm.required("MetricName").text();
  alarm.required("Namespace").text();
  if (!alarm["ExtendedStatistic"]) {
    check_choice(alarm["Statistic"], alarm.required("Statistic").text(), kStatistics);
  }
  for (const Setting& dimension : alarm["Dimensions"].items()) {
    dimension.required("Name").text();
    dimension.required("Value").text();
  }
  const std::int64_t period = alarm.required("Period").integer(60, 10, 7 * kDay);
  if (period % 60 != 0 && (period > 30 || period % 10 != 0)) {
    alarm["Period"].reject("must be 10, 20, 30 or a multiple of 60");
  }
  if (period * periods > (period < kHour ? kDay : 7 * kDay)) {
    alarm["EvaluationPeriods"].reject("spans more than 7 days, or 1 day of periods under an hour");
  }
}

void check_alarm(const Setting& alarm) {
  for (const auto& [key, value] : alarm.entries()) {
    check_choice(value, key, kKeys);
    if (key.ends_with("Actions")) check_actions(value);
  }
  alarm["ActionsEnabled"].flag(true);
  const Setting comparison = alarm.required("ComparisonOperator");
  check_choice(comparison, comparison.text(), kComparisons);
  if (!alarm["ThresholdMetricId"] && !alarm.required("Threshold").json().is_number()) {
    alarm["Threshold"].reject("must be a number, without quotes");
  }
  if (alarm["AlarmDescription"].text().size() > kMaxDescriptionBytes) {
    alarm["AlarmDescription"].reject(fmt::format("is over {} bytes long", kMaxDescriptionBytes));
  }
  const std::int64_t periods = alarm.required("EvaluationPeriods").integer(1, 1, kDay);
  if (!alarm["Metrics"]) check_metric(alarm, periods);
}

}  // namespace

Result<std::vector<Json>> parse_alarm_file(const ConfigText& text,
                                           const Placeholders& placeholders) {
  const std::string cluster(find_field(placeholders, "{cluster_name}").value_or(""));
  JsonFile file(text, placeholders);
  std::vector<Json> alarms;
  std::set<std::string> names;
  for (const Setting& alarm : file.root().items()) {
    check_alarm(alarm);
    std::string name = alarm.required("AlarmName").text();
    if (!name.starts_with(cluster + "-")) name.insert(0, cluster + "-");
    if (name.find("{instance_id}") == std::string::npos) name += "-{instance_id}";
    if (name.size() > kMaxNameBytes) alarm["AlarmName"].reject("is too long");
    if (!names.insert(name).second) alarm["AlarmName"].reject("is that of an earlier alarm");
    TRY(file.status());
    alarms.push_back(alarm.json());
    alarms.back().get_object()["AlarmName"] = name;
  }
  TRY(file.status());
  return alarms;
}

}  // namespace rayscope::cloudwatch
