#include "base/units.h"
#include "doctor/evidence/error_text.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::size_t kKillLinesShown = 3;

std::string_view summary_of_kill(ClusterEnding ending) {
  switch (ending) {
    case ClusterEnding::GcsDied:
      return "The cluster was killed: its GCS died without having been told to stop.";
    case ClusterEnding::CutOff:
      return "The cluster was killed: its recording breaks off, as when the head's machine or "
             "container is lost.";
    case ClusterEnding::UploadStopped:
      return "The head stopped uploading without warning: its machine or container was lost, or "
             "it can no longer reach the archive.";
    default:
      return "";
  }
}

}  // namespace

Findings cluster_killed(const Snapshot& snapshot) {
  // If no node ever joined, the cluster did not start, which head_failed reports.
  const std::string_view summary = summary_of_kill(snapshot.ending);
  if (summary.empty() || snapshot.nodes.empty()) return {};
  Finding finding{.severity = Severity::Error,
                  .summary = std::string(summary),
                  .evidence = {"It was last seen at " + format_local_time(snapshot.now_ms) + "."},
                  .remedy =
                      "See the head's `dmesg` for a kill; in Kubernetes, `kubectl describe pod`. "
                      "`rayscope logs gcs` and `rayscope logs raylet` have their last words."};
  std::int64_t tasks = std::ssize(snapshot.running);
  for (const TaskFact& task : snapshot.waiting) tasks += task.count;
  const auto actors = std::ranges::count_if(
      snapshot.actors, [](const auto& actor) { return actor.second.state != "DEAD"; });
  finding.evidence.push_back(
      fmt::format("Cut off with it: {}, {} and {}.",
                  count_of(std::ranges::count_if(snapshot.jobs, &JobFact::is_live), "job"),
                  count_of(actors, "actor"), count_of(tasks, "task")));
  for (const std::string& line : last_lines(snapshot.last_words_of_gcs, kKillLinesShown))
    finding.evidence.push_back("  " + line);
  for (const JobFact& job : snapshot.jobs) {
    if (job.is_live()) finding.add(job);
  }
  finding.jobs.clear();
  return {finding};
}

}  // namespace rayscope
