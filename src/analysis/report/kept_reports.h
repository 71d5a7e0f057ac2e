#pragma once

#include <deque>

#include "analysis/report/job_report.h"
#include "base/mutex.h"

// A report reads each task three times, so one that cannot have changed is not made again.

namespace rayscope {

// Stands for all that a report is made from. Equal ones give equal reports.
struct ReportBasis {
  std::string subject;  // the cluster and the job
  std::size_t digest = 0;

  bool operator==(const ReportBasis&) const = default;
};

// For these two, `job` needs only its id, status and period.

// For a recording that no server is writing.
std::optional<ReportBasis> basis_in_recording(const StateService& state, StateView& view,
                                              const JobReport& job);
// Reads each task once, because events may come long after a job has ended. Gives nothing while the
// job or one of its tasks is live, as its report then changes with the time.
std::optional<ReportBasis> basis_of_ended_job(const StateService& state, StateView& view,
                                              const JobReport& job, const Notes& of_sources);

// The latest report of each of the last few jobs. Safe to use from any thread.
class KeptReports {
 public:
  std::optional<Answer<JobReport>> find(const ReportBasis& basis);
  void keep(const ReportBasis& basis, const Answer<JobReport>& report);

 private:
  Mutex mutex_;
  std::deque<std::pair<ReportBasis, Answer<JobReport>>> reports_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
