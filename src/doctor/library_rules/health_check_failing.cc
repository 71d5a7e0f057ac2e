// Serve replaces a replica that fails its checks, so the deployment may look healthy in between.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kFailedLatelyMs = 3 * 60'000;

}  // namespace

Findings health_check_failing(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact* deployment : deployments_in(snapshot)) {
    std::vector<const LibraryFact*> failing;
    std::int64_t replaced = 0;
    for (const LibraryFact& replica : deployment->parts) {
      const bool was_replaced =
          replica.state() == "FAILED" && replica.text("failure") == "HEALTH_CHECK";
      const std::int64_t last_ms =
          was_replaced ? replica.integer("end_time_ms") : replica.integer("failed_check_ms");
      // A replica that dies fails one check, and other rules say why it died.
      const bool has_died = replica.text("traceback").find("ActorDiedError") != std::string::npos ||
                            replica.text("traceback").find("actor died") != std::string::npos;
      if (has_died || last_ms < snapshot.now_ms - kFailedLatelyMs ||
          (!was_replaced && replica.integer("failed_checks") < 2))
        continue;
      failing.push_back(&replica);
      replaced += was_replaced ? 1 : 0;
    }
    if (failing.empty()) continue;
    const LibraryFact& last = *failing.back();
    Finding& finding = findings.emplace_back(Finding{
        .severity = deployment->state() == "UNHEALTHY" || replaced > 1 ? Severity::Error
                                                                       : Severity::Warning,
        .summary = fmt::format("The health checks of {} fail{}", mention(*deployment),
                               last.has("error") ? ": " + describe_error(last) : "."),
        .evidence = {fmt::format("{} failed them lately, and Serve has stopped {} for it.",
                                 count_of(std::ssize(failing), "replica"), replaced),
                     describe_status(snapshot, *deployment)},
        .remedy =
            last.has("error_site")
                ? "Fix what check_health tests. A new replica will fail in the same way."
                : "Find what keeps the replica from answering, or raise health_check_timeout_s."});
    if (last.has("error_site"))
      std::ranges::move(traceback_lines(last.text("traceback")),
                        std::back_inserter(finding.evidence));
    add_thing(finding, *deployment);
    for (const LibraryFact* replica : failing | std::views::reverse) add_thing(finding, *replica);
  }
  return findings;
}

}  // namespace rayscope
