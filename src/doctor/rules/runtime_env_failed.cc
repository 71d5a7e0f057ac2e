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
  // Many tasks share one long message, so each message is parsed only once.
  std::map<std::string_view, std::string> error_lines;
  const auto error_line_in = [&](const std::string& message) -> const std::string& {
    std::string& error_line = error_lines[message];
    if (error_line.empty()) error_line = installer_complaint(message);
    return error_line;
  };
  const auto by_error_line = [&](const auto&, const std::string& job_id,
                                 const std::string& message) {
    return job_id + error_line_in(message);
  };
  for (const auto& [key, victims] : victims_of(snapshot, Cause::RuntimeEnv, by_error_line)) {
    const std::string& error_line =
        error_line_in(victims.actors.empty() ? victims.tasks[0]->error_message
                                             : victims.actors[0]->death_message);
    victims.add_to(findings.emplace_back(
        Finding{.severity = victims.severity(Severity::Error, snapshot),
                .summary = fmt::format("The runtime environment of {} could not be set up: {}",
                                       victims.mention(), error_line),
                .evidence = {error_line},
                .remedy = kRemedy}));
  }
  for (const JobFact& job : snapshot.jobs) {
    if (!job.error_type.starts_with("RUNTIME_ENV")) continue;
    const std::string& error_line = error_line_in(job.message);
    findings
        .emplace_back(Finding{
            .severity = downgrade_if_old(Severity::Error, snapshot, job.end_ms),
            .summary = fmt::format("The runtime environment of job {} could not be set up: {}",
                                   job.name(), error_line),
            .evidence = {error_line},
            .remedy = kRemedy})
        .add(job);
  }
  return findings;
}

}  // namespace rayscope
