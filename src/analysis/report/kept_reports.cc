#include "analysis/report/kept_reports.h"

#include <absl/hash/hash.h>

#include "analysis/report/job_tasks.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostKeptReports = 8;

std::string subject_of(const StateService& state, const JobReport& job) {
  return fmt::format("{} {} {}", state.identity().session_name, state.recording_path().value_or(""),
                     job.job_id);
}

// It is a sum, so the order in which rows are read does not matter.
class RowDigest {
 public:
  explicit RowDigest(StateView& view) : view_(view) {}

  std::size_t value() const { return sum_; }

  template <typename... Values>
  void add(const Values&... values) {
    sum_ += absl::HashOf(values...);
  }

  void add_rows(const Selection& selection, const StateView::ColumnNames& columns) {
    view_.scan(selection, columns, [&](const Record& row) {
      std::size_t of_row = absl::HashOf(selection.spec->resource);
      for (const std::string_view column : columns)
        of_row = absl::HashOf(of_row, row.number(column), row.text(column));
      sum_ += of_row;
      return true;
    });
  }

  void add_tasks(const Selection& tasks) {
    view_.scan_runs(tasks, [&](const TaskRun& run) {
      const TaskSteps& steps = run.steps;
      add(std::array{run.position, steps.submitted, steps.ready, steps.sent, steps.started,
                     steps.ended, run.name, run.function, run.parent, run.actor, run.node,
                     run.worker, run.resources, run.runtime_env, run.error_type},
          run.was_retried);
    });
  }

 private:
  StateView& view_;
  std::size_t sum_ = 0;
};

}  // namespace

std::optional<ReportBasis> basis_in_recording(const StateService& state, StateView& view,
                                              const JobReport& job) {
  // A server may have resumed the recording, and ended it later.
  return ReportBasis{subject_of(state, job), absl::HashOf(view.now_ms())};
}

std::optional<ReportBasis> basis_of_ended_job(const StateService& state, StateView& view,
                                              const JobReport& job, const Notes& of_sources) {
  using enum Resource;
  const auto of_job = [&](Resource resource) -> Selection {
    return Selection{&spec_of(resource)}.where("job_id", Operator::Equal, job.job_id);
  };
  const auto begun_in_time = [&](Resource resource) -> Selection {
    return Selection{&spec_of(resource)}.where("start_time_ms", Operator::LessOrEqual,
                                               job.period.to);
  };
  if (job.is_live || view.count(of_job(Tasks).where("live", Operator::Equal, 1)) > 0)
    return std::nullopt;
  RowDigest digest(view);
  digest.add(job.name, job.status, job.period.from, job.period.to, of_sources.lost.empty(),
             of_sources.lost.contains("tasks_evicted_by_gcs"));
  digest.add_tasks(of_job(Tasks));
  for (const Selection& others : tasks_of_other_jobs(job)) digest.add_tasks(others);
  digest.add_rows(begun_in_time(Nodes), {"node_id", "end_time_ms", "resources_total"});
  digest.add_rows(begun_in_time(Actors), {"actor_id", "worker_id", "start_time_ms", "end_time_ms"});
  digest.add_rows(begun_in_time(Workers), {"worker_id", "worker_launch_time_ms"});
  // A driver may outlive its job, as in a notebook. Its later samples say nothing about the job.
  digest.add_rows(of_job(Processes), {"process_id"});
  digest.add_rows(of_job(Processes).where("sampled_ms", Operator::LessOrEqual, job.period.to),
                  {"process_id", "sampled_ms"});
  digest.add_rows(of_job(Operators), {"name"});
  digest.add_rows(of_job(TrainRuns), {"start_time_ms", "end_time_ms"});
  return ReportBasis{subject_of(state, job), digest.value()};
}

std::optional<Answer<JobReport>> KeptReports::find(const ReportBasis& basis) {
  const MutexLock lock(mutex_);
  for (const auto& [its_basis, report] : reports_) {
    if (its_basis == basis) return report;
  }
  return std::nullopt;
}

void KeptReports::keep(const ReportBasis& basis, const Answer<JobReport>& report) {
  const MutexLock lock(mutex_);
  std::erase_if(reports_, [&](const auto& kept) { return kept.first.subject == basis.subject; });
  reports_.emplace_back(basis, report);
  if (reports_.size() > kMostKeptReports) reports_.pop_front();
}

}  // namespace rayscope
