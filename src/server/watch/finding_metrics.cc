#include "server/watch/finding_metrics.h"

#include "doctor/history/past_checks.h"

namespace rayscope {
namespace {

// Checks are this far apart only if the server has stopped making them.
constexpr std::int64_t kOverdueMs = 10 * 60'000;

std::string gauges(const Diagnosis& diagnosis, bool is_overdue) {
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
                              name_of(severity), count);
    }
    const bool lacks_data =
        is_overdue || std::ranges::any_of(diagnosis.unchecked,
                                          [&](const auto& gap) { return gap.first == rule.code; });
    unchecked +=
        fmt::format("rayscope_rule_unchecked{{code=\"{}\"}} {:d}\n", rule.code, lacks_data);
  }
  return findings + unchecked;
}

}  // namespace

std::string finding_gauges(StateService& state) {
  const auto latest = latest_diagnosis(state, after(2s));
  if (!latest) return gauges({}, true);
  const std::optional<PastDiagnosis>& check = *latest;
  return check
             ? gauges(check->diagnosis, state.is_live() && check->time_ms < unix_ms() - kOverdueMs)
             : "";
}

}  // namespace rayscope
