#pragma once

#include "archive/runs/run_filter.h"

// Questions across runs. Each answer is the JSON of the API and of `rayscope history`. It filters
// first, counts exactly, and applies the limit last. What is unknown is null. Every answer has:
//
//   rows, matched, total   `matched` counts the rows before the limit, and `total` all runs
//   archive                its URL
//   age_ms, partial, warnings, lost   as in every other answer
//
// These parts recur. All their texts come from the archive, and may be anything.
//
//   JOB        name, id, job_id, submission_id, entrypoint, status, message, start_ms, end_ms,
//              duration_ms, tasks, failed_tasks
//   FINDING    code, severity, summary, job
//   EXCEPTION  signature, type, site, function, message, job, count
//   RUN        name, url, path (null unless it is a plain recording), session_name, ray_version,
//              state, outcome, cause, error (only if UNREADABLE), started_ms, last_seen_ms,
//              size_bytes, tasks, failed_tasks, jobs [JOB], findings [FINDING],
//              exceptions [EXCEPTION], jobs_left_out, findings_left_out, exceptions_left_out,
//              failures_not_read

namespace rayscope {

struct RunQuery {
  RunFilter filter;
  std::size_t limit = 100;
  std::size_t offset = 0;  // rows to skip
};

// A RUN.
boost::json::object run_json(const ListedRun& run);

// The runs, last seen first. With outcome=FAILED, this says which failed and why.
//   rows       [RUN]
//   outcomes   {OUTCOME: count} of the runs that match all of the filter but its outcomes
boost::json::object list_runs(const RunList& list, const RunQuery& query);

// Each distinct exception of the matching runs, the one in the most runs first. With the filter
// `exception`, this says where else one was seen, and list_runs() then gives all of those runs.
//   rows   signature, type, site, function, message (those of its latest run), runs, count,
//          first_seen_ms, last_seen_ms (the start of its first run, and the end of its last),
//          latest_runs [{run, job, job_name, outcome, last_seen_ms, count}] (at most 5)
boost::json::object list_exceptions(const RunList& list, const RunQuery& query);

// Each job name of the matching runs, the one that started last first.
//   rows   name, runs, succeeded, failed, median_duration_ms (of those that succeeded),
//          latest (a row of list_job_runs())
boost::json::object list_jobs(const RunList& list, const RunQuery& query);

// Each time that a job ran, the latest first. With the filter `job`, this says how its duration
// has moved. A job of a CUT_OFF run that was not seen to end has the status UNKNOWN.
//   rows   the keys of JOB, and run, url,
//          usual_duration_ms (the median of up to 10 earlier good runs, whatever the filter),
//          change (duration_ms / usual_duration_ms - 1, only if it SUCCEEDED),
//          last_good ({run, id} as last_good_run() gives them)
boost::json::object list_job_runs(const RunList& list, const RunQuery& query);

// These point into the list.
struct JobOfRun {
  const ListedRun* run = nullptr;
  const RunJob* job = nullptr;
};

// `job` is an id, a submission id or a name. If it is empty, the run's latest job is meant.
Result<JobOfRun> find_job(const ListedRun& run, std::string_view job);
// The latest job of the same name that started before this one and SUCCEEDED, in any run that can
// be opened. Fails with NotFound if there is none.
Result<JobOfRun> last_good_run(const RunList& list, const RunJob& job);

}  // namespace rayscope
