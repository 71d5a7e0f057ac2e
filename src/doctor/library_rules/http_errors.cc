// A request that Serve turns away, or that times out, raises nothing in any replica. Only the
// proxies count it.

#include <ranges>

#include "base/units.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"
#include "model/library_metrics.h"

namespace rayscope {
namespace {

std::string remedy_for(std::string_view status, const LibraryFact& ingress) {
  if (status == "503")
    return fmt::format(
        "Serve answers so when a queue is at max_queued_requests, or a deployment has no replica. "
        "Raise num_replicas of {}, or of what it calls.",
        mention(ingress));
  if (status == "408")
    return "Serve answers so after request_timeout_s. Raise that, or add replicas if they queue.";
  return fmt::format("A replica died, or its code gave that status. {} has each request.",
                     command_for("logs", ingress));
}

}  // namespace

Findings http_errors(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& application : snapshot.libraries.applications) {
    const auto ingress = std::ranges::find_if(application.parts, [](const LibraryFact& deployment) {
      return deployment.is_live() && elements(deployment.json("callers")).empty();
    });
    // An exception is answered with 500, and request-errors has its traceback.
    const bool has_raised =
        application.integer("last_error_ms") > snapshot.now_ms - 2 * kRecentWindowMs;
    std::map<std::string, std::int64_t> failures;
    std::int64_t failed = 0;
    std::int64_t all = 0;
    const Json statuses = application.json("http_statuses");
    for (const auto& entry : members(statuses)) {
      const std::string status(entry.key());
      const std::int64_t count = integer_of(entry.value()).value_or(0);
      all += count;
      // WebSockets close with codes of four digits.
      if (status == "408" ||
          (status.size() == 3 && status[0] == '5' && !(status == "500" && has_raised)))
        failed += failures[status] = count;
    }
    if (failed == 0 || ingress == application.parts.end()) continue;
    const double percent = 100 * static_cast<double>(failed) / static_cast<double>(all);
    const std::string status = std::ranges::max_element(failures, {}, [](const auto& entry) {
                                 return entry.second;
                               })->first;
    Finding& finding = findings.emplace_back(
        Finding{.severity = severity_of_errors(failed, percent),
                .summary = fmt::format("{}% of the HTTP requests to {} fail{} with status {}.",
                                       format_number(percent), mention(application),
                                       failures.size() > 1 ? ", most" : "", status),
                .evidence = {fmt::format("In the last minute, of {}: {}.", count_of(all, "request"),
                                         most_frequent(failures)),
                             describe_status(snapshot, *ingress)},
                .remedy = remedy_for(status, *ingress),
                .weight = failed});
    add_thing(finding, *ingress);
    add_thing(finding, application);
  }
  return findings;
}

}  // namespace rayscope
