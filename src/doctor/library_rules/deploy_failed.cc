#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// Serve tries a constructor many times before it gives up.
constexpr std::int64_t kStillRetryingMs = 45'000;

Finding failed_deploy(const Snapshot& snapshot, const LibraryFact& thing, std::string_view how) {
  Finding finding{.severity = Severity::Error,
                  .summary = fmt::format("{} {}{}", mention(thing), how,
                                         thing.has("error") ? ": " + describe_error(thing) : "."),
                  .evidence = {describe_status(snapshot, thing)},
                  .remedy =
                      "Fix that, and deploy it again. `rayscope logs 'serve/controller_*.log'` has "
                      "the controller's log."};
  std::ranges::move(traceback_lines(thing.text("traceback")), std::back_inserter(finding.evidence));
  add_thing(finding, thing);
  return finding;
}

}  // namespace

Findings deploy_failed(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& application : snapshot.libraries.applications) {
    const std::size_t before = findings.size();
    for (const LibraryFact& deployment : application.parts) {
      std::vector<const LibraryFact*> raised = parts_in(deployment, "FAILED");
      std::erase_if(raised, [](const LibraryFact* replica) {
        return replica->text("failure") != "CONSTRUCTOR";
      });
      const bool keeps_raising =
          raised.size() >= 2 && deployment.is_live() && deployment.state() != "HEALTHY" &&
          raised.end()[-2]->integer("end_time_ms") > snapshot.now_ms - 2 * kStillRetryingMs &&
          raised.back()->integer("end_time_ms") > snapshot.now_ms - kStillRetryingMs;
      if (deployment.state() != "DEPLOY_FAILED" && !keeps_raising) continue;
      Finding& finding = findings.emplace_back(failed_deploy(snapshot, deployment,
                                                             deployment.state() == "DEPLOY_FAILED"
                                                                 ? "failed to deploy"
                                                                 : "fails to start its replicas"));
      if (!raised.empty())
        finding.evidence.insert(
            finding.evidence.begin() + 1,
            fmt::format("The constructor raised in {}.", count_of(std::ssize(raised), "replica")));
      for (const LibraryFact* replica : raised | std::views::reverse) add_thing(finding, *replica);
    }
    if (application.state() == "DEPLOY_FAILED" && findings.size() == before &&
        application.has("error"))
      findings.push_back(failed_deploy(snapshot, application, "failed to deploy"));
  }
  return findings;
}

}  // namespace rayscope
