#include <ranges>

#include "doctor/evidence/blame.h"
#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

// Only a dataset's metrics name its job, and Ray's own agent soon forgets them.
std::set<std::string> jobs_running_at(const Snapshot& snapshot, std::int64_t time_ms) {
  std::set<std::string> running;
  for (const JobFact& job : snapshot.jobs) {
    if (!job.id.empty() && job.start_ms <= time_ms && (job.is_live() || job.end_ms >= time_ms))
      running.insert(job.id);
  }
  return running;
}

}  // namespace

Findings dataset_failed(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& dataset : snapshot.libraries.datasets) {
    if (dataset.state() != "FAILED") continue;
    const std::string stage = dataset.text("failed_operator");
    const std::string job_id = dataset.text("job_id");
    const std::int64_t end_ms = dataset.integer("end_time_ms");
    Finding finding{
        .severity = downgrade_if_old(Severity::Error, snapshot, end_ms, job_id),
        .summary = fmt::format("{} failed{}{}", mention(dataset),
                               stage.empty() ? "" : " in operator " + stage,
                               dataset.has("error") ? " with " + describe_error(dataset)
                                                    : ", and its log does not say why."),
        .evidence = {fmt::format("That was {}.", how_long_ago(snapshot, end_ms))},
        .remedy = fmt::format("Fix that code or its input. {} has the dataset's log.",
                              command_for("logs", dataset)),
        .weight = end_ms,
        .identity = stage + dataset.text("error_site") + dataset.text("name")};
    std::ranges::move(traceback_lines(dataset.text("traceback")),
                      std::back_inserter(finding.evidence));
    add_thing(finding, dataset);
    for (const LibraryFact* failed : parts_in(dataset, "FAILED")) add_thing(finding, *failed);
    for (const TaskFact& task : snapshot.failed) {
      // The dataset's own job is not known until its first metrics arrive.
      if (task.role.team == "operator " + stage && (job_id.empty() || task.job_id == job_id) &&
          task.end_ms >= dataset.integer("start_time_ms") &&
          (task.error_type == "TASK_EXECUTION_EXCEPTION" ||
           blame_for(snapshot, task).cause == Cause::Constructor)) {
        finding.explained_tasks.push_back(&task);
        finding.jobs.insert(task.job_id);
      }
    }
    if (finding.jobs.empty()) finding.jobs = jobs_running_at(snapshot, end_ms);
    add_or_merge(findings, std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
