// A deployment's exception is raised again in each of its callers, wrapped in a RayTaskError. Only
// the deployment in which it starts is blamed.

#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kErrorsForgottenMs = 10 * 60'000;

using ErrorCounts = std::map<std::string, std::int64_t>;

// If no request has ended in the last minute, nothing shows that it has recovered.
bool has_recent_traffic(const LibraryFact& deployment) {
  return deployment.has("recent_errors") && deployment.number("request_rate") > 0;
}

ErrorCounts errors_of(const Snapshot& snapshot, const LibraryFact& deployment) {
  ErrorCounts counts;
  if (deployment.integer("last_error_ms") < snapshot.now_ms - kErrorsForgottenMs) return counts;
  const Json by_type =
      deployment.json(has_recent_traffic(deployment) ? "recent_errors" : "errors_by_type");
  for (const auto& entry : members(by_type))
    counts[entry.key()] = integer_of(entry.value()).value_or(0);
  return counts;
}

// Older Rays do not say which exception a RayTaskError wraps.
bool may_wrap(std::string_view wrapper, std::string_view type) {
  return !is_passed_on(type) && (wrapper == "RayTaskError" || type == "an exception" ||
                                 wrapper == fmt::format("RayTaskError({})", type));
}

}  // namespace

Findings request_errors(const Snapshot& snapshot) {
  std::vector<std::pair<const LibraryFact*, ErrorCounts>> failing;
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    if (ErrorCounts counts = errors_of(snapshot, *deployment); !counts.empty())
      failing.emplace_back(deployment, std::move(counts));
  }
  const auto passes_on = [&](const ErrorCounts& callers, const ErrorCounts& callees) {
    return std::ranges::any_of(callers | std::views::keys, [&](const std::string& wrapper) {
      return is_passed_on(wrapper) &&
             std::ranges::any_of(callees | std::views::keys, std::bind_front(may_wrap, wrapper));
    });
  };
  Findings findings;
  for (const auto& [deployment, counts] : failing) {
    ErrorCounts own = counts;
    std::erase_if(own, [&](const auto& entry) {
      return std::ranges::any_of(failing | std::views::values,
                                 std::bind_front(passes_on, ErrorCounts{entry}));
    });
    if (own.empty()) continue;
    std::int64_t count = 0;
    std::int64_t with_passed_on = 0;
    for (const auto& [type, of_type] : counts) with_passed_on += of_type;
    for (const auto& [type, of_type] : own) count += of_type;
    const double percent = deployment->number("error_percent") * static_cast<double>(count) /
                           static_cast<double>(std::max<std::int64_t>(1, with_passed_on));
    const std::string type =
        std::ranges::max_element(own, {}, [](const auto& entry) { return entry.second; })->first;
    const Json tracebacks = deployment->json("tracebacks");
    const std::string_view traceback = text_of(member(tracebacks, type));
    const RaisedException raised = parse_exception(traceback);
    Finding& finding = findings.emplace_back(Finding{
        .severity = severity_of_errors(count, percent),
        .summary =
            fmt::format("{}% of the requests to {} fail{} with {}{}.", format_number(percent),
                        mention(*deployment), own.size() > 1 ? ", most" : "", type,
                        raised.place.empty() ? "" : " at " + raised.place),
        .evidence = {fmt::format("{}: {}. The last was reported {}.",
                                 has_recent_traffic(*deployment) ? "In the last minute" : "So far",
                                 most_frequent(own),
                                 how_long_ago(snapshot, deployment->integer("last_error_ms"))),
                     describe_status(snapshot, *deployment)},
        .remedy = fmt::format("{} has each traceback, with its request's id.",
                              command_for("logs", *deployment)),
        .weight = count});
    add_thing(finding, *deployment);
    for (const auto& [caller, of_caller] : failing) {
      if (caller == deployment || !passes_on(of_caller, own)) continue;
      finding.evidence.push_back(
          fmt::format("Requests to {} fail with it too, passed on.", mention(*caller)));
      add_thing(finding, *caller);
    }
    std::ranges::move(traceback_lines(traceback), std::back_inserter(finding.evidence));
  }
  return findings;
}

}  // namespace rayscope
