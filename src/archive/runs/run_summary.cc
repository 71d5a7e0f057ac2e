#include "archive/runs/run_summary.h"

#include "archive/runs/file_summary.h"
#include "archive/runs/job_name.h"
#include "archive/runs/run_exceptions.h"
#include "archive/runs/run_fields.h"
#include "base/text.h"
#include "doctor/evidence/error_text.h"
#include "doctor/gather/gather.h"
#include "doctor/history/episodes.h"
#include "model/secrets.h"
#include "state/recorded_cluster.h"

namespace rayscope {
namespace {

constexpr std::int64_t kFailuresReadWhileLive = 2000;
constexpr std::int64_t kFailuresReadAtTheEnd = 20'000;
constexpr std::size_t kEpisodesRead = 200;

// What the checks of the server found while it ran, and what the doctor finds at the end.
struct DoctorsNotes {
  Findings findings;                             // the later ones come first
  std::map<std::string, std::string> log_tails;  // by RunJob::id()

  const Finding* with_code(std::string_view code) const {
    const auto found = std::ranges::find(findings, code, &Finding::code);
    return found != findings.end() ? &*found : nullptr;
  }

  // The rest of "Job ID failed with …". Empty if the doctor did not say that.
  std::string why_it_failed(const RunJob& job) const {
    const std::string start = fmt::format("Job {} failed with ", job.id());
    for (const Finding& finding : findings) {
      if (finding.code == "job-failed" && finding.summary.starts_with(start))
        return finding.summary.substr(start.size());
    }
    return "";
  }
};

// Without the doctor's verdict, the summary still has all that is stored.
DoctorsNotes ask_the_doctor(StateService& state, Deadline deadline) {
  const auto snapshot = gather_snapshot(state, {.deadline = deadline, .is_asked_for = false});
  if (!snapshot) return {};
  DoctorsNotes notes{diagnose(*snapshot).findings};
  for (const JobFact& job : snapshot->jobs) notes.log_tails[job.name()] = job.log_tail;
  return notes;
}

void add_past_findings(StateView& view, DoctorsNotes& notes) {
  for (const Operator is_info : {Operator::NotEqual, Operator::Equal}) {
    for (Episode& episode : read_episodes(
             view, Selection{&spec_of(Resource::Findings)}.where("severity", is_info, "info"),
             kEpisodesRead))
      notes.findings.push_back(std::move(episode.finding));
  }
}

// Ray keeps a submitted job's last output, but of a driver's traceback only the frames.
RaisedException raised_by_driver(const RunJob& job, const std::string& rays_message,
                                 const DoctorsNotes& notes) {
  const auto tail = notes.log_tails.find(job.id());
  std::vector<std::string> texts = {tail != notes.log_tails.end() ? tail->second : "",
                                    rays_message};
  if (const std::string line = notes.why_it_failed(job); !line.empty())
    texts.push_back(fmt::format("Traceback (most recent call last):\n{}\n{}", rays_message, line));
  for (const std::string& text : texts) {
    RaisedException raised = parse_exception(without_colours(text));
    if (!raised.type.empty() && (raised.is_whole || !raised.place.empty())) return raised;
  }
  return {};
}

void explain_failure(const Record& row, const DoctorsNotes& notes, RunJob& job,
                     std::vector<RunException>& exceptions) {
  const RaisedException raised = raised_by_driver(job, row.text("message"), notes);
  if (raised.type.empty()) {
    job.message = row.has("driver_exit_code")
                      ? fmt::format("It exited with code {}.", row.integer("driver_exit_code"))
                      : first_sentence(row.text("message"));
    return;
  }
  job.message = raised.line;
  const bool is_a_tasks = std::ranges::any_of(exceptions, [&](const RunException& known) {
    return known.job == job.job_id && known.type == raised.type && known.site == raised.place;
  });
  if (!is_a_tasks) exceptions.push_back({raised.type, raised.place, "", raised.line, job.id(), 1});
}

// The latest failed jobs, and as many of the latest others as there is room for.
Records jobs_worth_keeping(StateView& view) {
  const std::vector<std::string_view> columns = {"job_id",           "submission_id", "entrypoint",
                                                 "metadata",         "last_state",    "message",
                                                 "driver_exit_code", "start_time",    "end_time"};
  const auto jobs = [](Operator is_failed) {
    return Selection{&spec_of(Resource::Jobs)}.where("last_state", is_failed, "FAILED");
  };
  constexpr std::size_t kRoomForOthers = 10;
  Records kept = view.newest(jobs(Operator::Equal), columns, kMostJobs - kRoomForOthers);
  for (Record& job : view.newest(jobs(Operator::NotEqual), columns, kMostJobs - kept.size()))
    kept.push_back(std::move(job));
  return kept;
}

void add_jobs(StateView& view, const DoctorsNotes& notes, bool has_ended, RunSummary& summary) {
  std::map<std::string, TaskTally> tallies = view.task_tallies();
  for (const auto& [job_id, tally] : tallies) {
    summary.tasks += tally.all();
    summary.failed_tasks += tally.failed;
  }
  tallies.erase("");
  for (const Record& row : jobs_worth_keeping(view)) {
    const TaskTally& tally = tallies[row.text("job_id")];
    RunJob job{
        .name = job_name(row.text("entrypoint"), row.json("metadata"), row.text("submission_id")),
        .job_id = row.text("job_id"),
        .submission_id = row.text("submission_id"),
        .entrypoint = row.text("entrypoint"),
        .status = row.text("last_state"),
        .start_ms = row.integer("start_time"),
        .end_ms = row.integer("end_time"),
        .tasks = tally.all(),
        .failed_tasks = tally.failed};
    if (has_ended && (job.status == "RUNNING" || job.status == "PENDING"))
      job.status = "INTERRUPTED";
    // A driver that owns its cluster may take it down before Ray has noted the driver's exception.
    if (job.submission_id.empty() && !notes.why_it_failed(job).empty()) job.status = "FAILED";
    if (job.status == "FAILED") explain_failure(row, notes, job, summary.exceptions);
    summary.jobs.push_back(std::move(job));
  }
  summary.jobs_left_out = view.count({&spec_of(Resource::Jobs)}) - std::ssize(summary.jobs);
  std::ranges::stable_sort(summary.jobs, std::greater(), &RunJob::start_ms);
}

std::string id_of_job(const RunSummary& summary, const std::string& job_id) {
  const auto found = std::ranges::find(summary.jobs, job_id, &RunJob::job_id);
  return found != summary.jobs.end() && !job_id.empty() ? found->id() : job_id;
}

// The doctor makes old trouble `info`. Here each problem keeps the worst severity that it had.
void add_findings(const Findings& findings, RunSummary& summary) {
  std::vector<Finding> distinct;
  for (const Finding& finding : findings) {
    const auto known = std::ranges::find_if(distinct, [&](const Finding& other) {
      return other.code == finding.code && other.identity == finding.identity;
    });
    if (known == distinct.end()) {
      distinct.push_back(finding);
    } else {
      known->severity = std::max(known->severity, finding.severity);
    }
  }
  std::ranges::stable_sort(distinct, std::greater(), &Finding::severity);
  for (const Finding& finding : distinct) {
    summary.findings.push_back(
        {finding.code, std::string(name_of(finding.severity)), finding.summary,
         finding.jobs.size() == 1 ? id_of_job(summary, *finding.jobs.begin()) : ""});
  }
}

std::pair<RunOutcome, std::string> outcome_of(const RunSummary& summary, const DoctorsNotes& notes,
                                              ClusterEnding ending) {
  const auto latest = [&](std::string_view status) {
    const auto found = std::ranges::find(summary.jobs, status, &RunJob::status);
    return found != summary.jobs.end() ? &*found : nullptr;
  };
  const RunJob* const failed = latest("FAILED");
  const RunJob* const interrupted = latest("INTERRUPTED");
  if (const Finding* head = notes.with_code("head-failed"); head != nullptr && summary.jobs.empty())
    return {RunOutcome::Failed, head->summary};
  if (was_killed(ending) && (failed == nullptr || interrupted != nullptr)) {
    const Finding* const killed = notes.with_code("cluster-killed");
    return {RunOutcome::Failed, killed != nullptr ? killed->summary : "The cluster was killed."};
  }
  if (failed != nullptr) {
    return {RunOutcome::Failed, fmt::format("Job {} failed{}{}", failed->id(),
                                            failed->message.empty() ? "." : ": ", failed->message)};
  }
  if (summary.state != RunState::Ended) return {RunOutcome::Running, ""};
  if (interrupted != nullptr && ending == ClusterEnding::Stopped) {
    return {RunOutcome::Stopped,
            fmt::format("The cluster was stopped while job {} ran.", interrupted->id())};
  }
  if (interrupted != nullptr) {
    return {RunOutcome::Unknown,
            fmt::format("The recording ends while job {} runs.", interrupted->id())};
  }
  if (const RunJob* stopped = latest("STOPPED"))
    return {RunOutcome::Stopped, fmt::format("Job {} was stopped.", stopped->id())};
  if (summary.jobs.empty()) return {RunOutcome::Unknown, "It ran no job."};
  return {RunOutcome::Succeeded, ""};
}

Result<RunSummary> summarize_in_state(StateService& state, RunState run_state, Deadline deadline) {
  const bool has_ended = run_state == RunState::Ended || run_state == RunState::Killed;
  TRY_ASSIGN(const ClusterLifetime lifetime, state.lifetime());
  RunSummary summary{.session_name = state.identity().session_name,
                     .ray_version = state.identity().ray_version,
                     .state = was_killed(lifetime.ending) ? RunState::Killed : run_state,
                     .started_ms = lifetime.watched_since_ms.value_or(0)};
  DoctorsNotes notes;
  if (has_ended && !state.is_live())
    notes = ask_the_doctor(state, sooner(deadline, time_left(deadline) / 2));
  TRY(state.read(deadline, [&](StateView& view) {
    summary.last_seen_ms = view.now_ms();
    add_past_findings(view, notes);
    add_task_exceptions(view, has_ended ? kFailuresReadAtTheEnd : kFailuresReadWhileLive, summary);
    add_jobs(view, notes, has_ended, summary);
  }));
  add_findings(notes.findings, summary);
  for (RunException& exception : summary.exceptions)
    exception.job = id_of_job(summary, exception.job);
  std::ranges::stable_sort(summary.exceptions, std::greater(), &RunException::count);
  std::tie(summary.outcome, summary.cause) = outcome_of(summary, notes, lifetime.ending);
  // Masking comes first, because it may not recognise a secret that has been cut.
  visit_texts(summary, [](std::string& text) { text = mask_secrets(text); });
  keep_within_bounds(summary);
  return summary;
}

}  // namespace

Result<RunSummary> summarize_run(StateService& state, Deadline deadline) {
  return summarize_in_state(state, state.has_ended() ? RunState::Ended : RunState::Recording,
                            deadline);
}

Result<RunSummary> summarize_run_in_file(const std::string& path, Deadline deadline) {
  TRY_ASSIGN(const RecordingSummary recording, summarize_recording(path));
  TRY_ASSIGN(const auto state, open_recording(path));
  TRY_ASSIGN(
      RunSummary summary,
      summarize_in_state(*state, value_named<RunState>(recording.state).value_or(RunState::Ended),
                         deadline));
  summary.last_seen_ms = recording.last_seen_ms;
  return summary;
}

Result<std::string> stored_run_summary(StateService& state, const UploadProgress& upload,
                                       Deadline deadline) {
  const bool has_ended = upload.is_finished || state.has_ended();
  TRY_ASSIGN(
      RunSummary summary,
      summarize_in_state(state, has_ended ? RunState::Ended : RunState::Recording, deadline));
  summary.upload = upload;
  return to_stored_summary(summary);
}

}  // namespace rayscope
