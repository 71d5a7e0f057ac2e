#include "doctor/evidence/blame.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kLinesShown = 8;

// Returns "" if the job did not fail, or if another rule reports the cause.
std::string cause_of(const Snapshot& snapshot, const JobFact& job) {
  const NodeFact* node = find_fact(snapshot.nodes, job.node_id);
  if (job.is_live() && job.log_tail.empty()) return "";
  if (job.error_type.starts_with("RUNTIME_ENV") ||
      (node != nullptr && died_unexpectedly(*node) && job.end_ms > node->end_ms - 90'000))
    return "";
  if (job.status != "FAILED" && !job.submission_id.empty()) return "";
  if (const std::string raised = uncaught_exception(job); !raised.empty())
    return "failed with " + raised;
  if (job.exit_code) return fmt::format("failed with exit code {}.", *job.exit_code);
  if (vanished_driver(snapshot, job) != nullptr && job.submission_id.empty())
    return "lost its driver, which was killed or crashed without shutting Ray down.";
  const std::string sentence = first_sentence(job.message);
  return job.status == "FAILED"
             ? fmt::format("failed: {}{}", sentence, sentence.ends_with('.') ? "" : ".")
             : "";
}

std::string where_to_look(const JobFact& job) {
  if (!job.submission_id.empty() || !job.log_tail.empty())
    return fmt::format("`rayscope logs job {}` has its log.", job.name());
  return job.exit_code ? "See the terminal that it ran in."
                       : "See the terminal that it ran in, and `dmesg` on its node for a kill.";
}

}  // namespace

Findings job_failed(const Snapshot& snapshot) {
  Findings findings;
  std::map<std::string, Victims> victims = victims_by_culprit(snapshot, Cause::Driver);
  for (const JobFact& job : snapshot.jobs) {
    const std::string cause = cause_of(snapshot, job);
    if (cause.empty()) continue;
    const bool was_run_again = std::ranges::any_of(snapshot.jobs, [&](const JobFact& later) {
      return later.start_ms > job.end_ms && !job.is_live() && later.entrypoint == job.entrypoint &&
             later.status != "FAILED" && later.log_tail.empty();
    });
    Finding& finding = findings.emplace_back(Finding{
        .severity = was_run_again ? Severity::Info
                                  : downgrade_if_old(Severity::Error, snapshot,
                                                     job.is_live() ? snapshot.now_ms : job.end_ms),
        .summary = fmt::format("Job {} {}", job.name(), cause),
        .evidence = {"It ran: " + first_sentence(job.entrypoint)},
        .remedy = where_to_look(job),
        .weight = job.end_ms});
    if (const WorkerFact* driver = vanished_driver(snapshot, job)) {
      finding.evidence.push_back(fmt::format("Its driver was pid {} on {}.", driver->pid,
                                             mention_node(snapshot, driver->node_id)));
    }
    for (const std::string& line :
         last_lines(job.log_tail.empty() ? job.message : job.log_tail, kLinesShown))
      finding.evidence.push_back("  " + line);
    const Victims& lost = victims[job.id];
    if (!lost.tasks.empty() || !lost.actors.empty())
      finding.evidence.push_back("Ended with it: " + lost.mention());
    finding.add(job);
    finding.explained_tasks = lost.tasks;
  }
  return findings;
}

}  // namespace rayscope
