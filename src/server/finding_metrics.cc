#include "server/finding_metrics.h"

#include "doctor/gather/gather.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr auto kShortestPause = 10s;
constexpr int kRestPerCheck = 5;

std::string gauges(StateService& state) {
  const auto snapshot = gather_snapshot(state, {.deadline = after(30s), .is_asked_for = false});
  const Diagnosis diagnosis = snapshot ? diagnose(*snapshot) : Diagnosis();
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
    const bool lacks_data =
        !snapshot || std::ranges::any_of(diagnosis.unchecked,
                                         [&](const auto& gap) { return gap.first == rule.code; });
    unchecked +=
        fmt::format("rayscope_rule_unchecked{{code=\"{}\"}} {:d}\n", rule.code, lacks_data);
  }
  return findings + unchecked;
}

}  // namespace

std::string FindingMetrics::scrape(std::shared_ptr<StateService> state) {
  const std::scoped_lock lock(mutex_);
  if (is_checking_ || Clock::now() < next_check_) return text_;
  is_checking_ = checker_.submit([this, state = std::move(state)] {
    const auto began = Clock::now();
    std::string text = gauges(*state);
    const std::scoped_lock done(mutex_);
    text_ = std::move(text);
    next_check_ =
        after(std::max<Clock::duration>(kShortestPause, (Clock::now() - began) * kRestPerCheck));
    is_checking_ = false;
  });
  return text_;
}

}  // namespace rayscope
