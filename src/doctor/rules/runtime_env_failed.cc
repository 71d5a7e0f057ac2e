#include "doctor/evidence/blame.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr const char* kRemedy =
    "Correct the runtime_env. `rayscope logs raw 'runtime_env_setup-*'` has the installer's whole "
    "output.";

}  // namespace

Findings runtime_env_failed(const Snapshot& snapshot) {
  Findings findings;
  // Many tasks share one long message.
  std::map<std::string_view, std::string> complaints;
  const auto complaint_in = [&](const std::string& message) -> const std::string& {
    std::string& complaint = complaints[message];
    if (complaint.empty()) complaint = installer_complaint(message);
    return complaint;
  };
  const auto by_complaint = [&](const auto&, const std::string& job_id,
                                const std::string& message) {
    return job_id + complaint_in(message);
  };
  for (const auto& [key, victims] : victims_of(snapshot, Cause::RuntimeEnv, by_complaint)) {
    const std::string& complaint =
        complaint_in(victims.actors.empty() ? victims.tasks[0]->error_message
                                            : victims.actors[0]->death_message);
    victims.add_to(findings.emplace_back(
        Finding{.severity = victims.severity(Severity::Error, snapshot),
                .summary = fmt::format("The runtime environment of {} could not be set up: {}",
                                       victims.mention(), complaint),
                .evidence = {complaint},
                .remedy = kRemedy}));
  }
  for (const JobFact& job : snapshot.jobs) {
    if (!job.error_type.starts_with("RUNTIME_ENV")) continue;
    const std::string& complaint = complaint_in(job.message);
    findings
        .emplace_back(Finding{
            .severity = unless_old(Severity::Error, snapshot, job.end_ms),
            .summary = fmt::format("The runtime environment of job {} could not be set up: {}",
                                   job.name(), complaint),
            .evidence = {complaint},
            .remedy = kRemedy})
        .add(job);
  }
  return findings;
}

}  // namespace rayscope
