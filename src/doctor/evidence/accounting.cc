#include "doctor/evidence/accounting.h"

#include "doctor/evidence/blame.h"
#include "model/task_outcome.h"

namespace rayscope {
namespace {

using ErrorTypes = std::set<std::string_view>;

ErrorTypes error_types_in(const Snapshot& snapshot) {
  ErrorTypes types;
  for (const TaskFact& task : snapshot.failed) types.insert(task.error_type);
  for (const auto& [job_id, tally] : snapshot.tallies) {
    if (tally.cancelled > 0) types.insert(kCancelled);
  }
  return types;
}

}  // namespace

UnreportedFailures classify_unreported_failures(const Snapshot& snapshot,
                                                const std::set<const TaskFact*>& in_findings,
                                                const std::string& job) {
  UnreportedFailures unreported;
  std::int64_t retried_unread = -std::ranges::count_if(snapshot.failed, [&](const TaskFact& task) {
    return task.retry != Retry::None && (job.empty() || task.job_id == job);
  });
  // There may be millions of such attempts, so the snapshot has only their counts.
  for (const auto& [job_id, tally] : snapshot.tallies) {
    if (!job.empty() && job_id != job) continue;
    if (tally.cancelled > 0) unreported.harmless[kWereCancelled] += tally.cancelled;
    if (tally.left_behind > 0) unreported.harmless[kWereLeftBehind] += tally.left_behind;
    retried_unread += tally.retried;
  }
  if (retried_unread > 0)
    unreported.harmless["older attempts that were tried again"] = retried_unread;
  const ErrorTypes error_types = error_types_in(snapshot);
  for (const TaskFact& task : snapshot.failed) {
    if (task.error_type == kCancelled || was_left_behind(task.error_type) ||
        in_findings.contains(&task))
      continue;
    const Blame blame = blame_for(snapshot, task);
    std::string_view reason = blame.reason;
    if (blame.cause == Cause::PassedOn && !error_types.contains(blame.culprit)) reason = "";
    if (reason.empty() && task.end_ms > snapshot.now_ms - kCauseDelayMs)
      reason = "failed too recently for the cause to be known";
    if (reason.empty()) {
      unreported.unexplained.push_back(&task);
    } else if (job.empty() || task.job_id == job) {
      ++unreported.harmless[reason];
    }
  }
  return unreported;
}

}  // namespace rayscope
