#include "server/finding_metrics.h"

#include <absl/cleanup/cleanup.h>

#include "base/log.h"
#include "doctor/gather/gather.h"
#include "doctor/rules.h"
#include "state/sources/error_if_thrown.h"

namespace rayscope {
namespace {

constexpr auto kShortestPause = 10s;
constexpr int kRestPerCheck = 5;

Result<Snapshot> gather_in_background(StateService& state) {
  return gather_snapshot(state, {.deadline = after(30s), .is_asked_for = false});
}

Diagnosis nothing_checked(const Error& error) {
  Diagnosis diagnosis;
  for (const Rule& rule : all_rules()) diagnosis.unchecked.emplace_back(rule.code, error.message);
  return diagnosis;
}

std::string gauges(const Diagnosis& diagnosis) {
  std::string findings =
      "# HELP rayscope_findings The doctor's findings.\n# TYPE rayscope_findings gauge\n";
  std::string unchecked =
      "# HELP rayscope_rule_unchecked 1 if the rule's data is missing, partial or old.\n# TYPE "
      "rayscope_rule_unchecked gauge\n";
  for (const Rule& rule : all_rules()) {
    for (const Severity severity : {Severity::Info, Severity::Warning, Severity::Error}) {
      const auto count = std::ranges::count_if(diagnosis.findings, [&](const Finding& one) {
        return one.code == rule.code && one.severity == severity;
      });
      findings += fmt::format("rayscope_findings{{code=\"{}\",severity=\"{}\"}} {}\n", rule.code,
                              kSeverityNames.at(static_cast<std::size_t>(severity)), count);
    }
    const bool lacks_data = std::ranges::any_of(
        diagnosis.unchecked, [&](const auto& gap) { return gap.first == rule.code; });
    unchecked +=
        fmt::format("rayscope_rule_unchecked{{code=\"{}\"}} {:d}\n", rule.code, lacks_data);
  }
  return findings + unchecked;
}

}  // namespace

FindingMetrics::FindingMetrics() : FindingMetrics(gather_in_background, kShortestPause) {}

std::string FindingMetrics::scrape(std::shared_ptr<StateService> state) {
  const MutexLock lock(mutex_);
  if (!is_checking_ && Clock::now() >= next_check_)
    is_checking_ = checker_.submit([this, state = std::move(state)] { check(*state); });
  return text_;
}

void FindingMetrics::check(StateService& state) {
  const absl::Cleanup schedule_next = [this, began = Clock::now()] {
    const MutexLock lock(mutex_);
    next_check_ = after(std::max(shortest_pause_, (Clock::now() - began) * kRestPerCheck));
    is_checking_ = false;
  };
  const auto checked = error_if_thrown([&]() -> Result<std::string> {
    TRY_ASSIGN(const Snapshot snapshot, gather_(state));
    return gauges(diagnose(snapshot));
  });
  if (!checked && checked.error().kind == ErrorKind::Internal)
    log_error("the check for the finding gauges failed: {}", checked.error().message);
  std::string text = checked ? *checked : gauges(nothing_checked(checked.error()));
  const MutexLock lock(mutex_);
  text_ = std::move(text);
}

}  // namespace rayscope
