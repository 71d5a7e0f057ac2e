#pragma once

#include <array>

#include "state/state_service.h"

// What an archive knows of a run without opening it. Times are Unix milliseconds, and 0 if unknown.

namespace rayscope {

// What a run's head knows of its upload.
struct UploadProgress {
  std::int64_t size_bytes = 0;  // of the run's objects in the archive
  // The last segment after which the run can be opened. 0 until there is one.
  std::int64_t last_segment = 0;
  bool is_finished = false;  // the recording has ended, and all of it is there
};

// The state of the recording.
enum class RunState : std::uint8_t {
  Recording,
  Paused,
  Copy,
  Ended,
  Killed,
  CutOff,       // its head went silent: it was lost, or cannot reach the archive
  HalfWritten,  // as CutOff, but before enough was uploaded to open the run
  Unreadable,
};
inline constexpr std::array<std::string_view, 8> kRunStateNames = {
    "RECORDING", "PAUSED", "COPY", "ENDED", "KILLED", "CUT_OFF", "HALF_WRITTEN", "UNREADABLE"};

// How the work went.
enum class RunOutcome : std::uint8_t {
  Running,    // and nothing has failed so far
  Succeeded,  // every job did, and there was one
  Failed,     // a job failed, the cluster was killed, or its head did not start
  Stopped,    // nothing failed, but a job was stopped, or the cluster was stopped under it
  Unknown,    // its end was not seen, it ran no job, or it cannot be read
};
inline constexpr std::array<std::string_view, 5> kRunOutcomeNames = {
    "RUNNING", "SUCCEEDED", "FAILED", "STOPPED", "UNKNOWN"};

inline std::string_view name_of(RunState state) {
  return kRunStateNames.at(static_cast<std::size_t>(state));
}
inline std::string_view name_of(RunOutcome outcome) {
  return kRunOutcomeNames.at(static_cast<std::size_t>(outcome));
}

struct RunJob {
  std::string name;  // the same for the same job in other runs; see job_name.h
  std::string job_id;
  std::string submission_id;
  std::string entrypoint;
  std::string status;   // as in the list of jobs
  std::string message;  // why it failed; empty if it did not
  std::int64_t start_ms = 0;
  std::int64_t end_ms = 0;
  std::int64_t tasks = 0;
  std::int64_t failed_tasks = 0;

  // What `report` and the other routes of its run take for it.
  const std::string& id() const { return submission_id.empty() ? job_id : submission_id; }
};

struct RunFinding {
  std::string code;
  std::string severity;
  std::string summary;
  std::string job;  // a RunJob's id(); empty if it concerns several, or the cluster
};

// The failures of one job with one exception, raised at one place.
struct RunException {
  std::string type;      // "KeyError"
  std::string site;      // "train.py:12 in parse"; may be empty
  std::string function;  // of a task or an actor that failed with it; empty for a driver
  std::string message;   // the first line, of one of them
  std::string job;       // a RunJob's id()
  std::int64_t count = 0;

  // The same in other runs, even if the file has been edited: "KeyError at train.py in parse".
  std::string signature() const;
};

struct RunSummary {
  std::string session_name;
  std::string ray_version;
  RunState state = RunState::Unreadable;
  RunOutcome outcome = RunOutcome::Unknown;
  std::string cause;  // one sentence; empty if the outcome is Running or Succeeded
  std::int64_t started_ms = 0;
  std::int64_t last_seen_ms = 0;
  std::int64_t tasks = 0;
  std::int64_t failed_tasks = 0;  // without those that were retried, cancelled or left behind
  UploadProgress upload;

  std::vector<RunJob> jobs;              // newest first; failed ones are the last to be left out
  std::vector<RunFinding> findings;      // worst first
  std::vector<RunException> exceptions;  // most frequent first
  std::int64_t jobs_left_out = 0;
  std::int64_t findings_left_out = 0;
  std::int64_t exceptions_left_out = 0;
  // Failed attempts that were not searched for exceptions. If there are any, counts are at least.
  std::int64_t failures_not_read = 0;
};

// On a live cluster this reads only what is stored, and is cheap enough to call every few seconds.
// On a recording that has ended, it also asks the doctor.
Result<RunSummary> summarize_run(StateService& state, Deadline deadline);

// The content of a run's object under runs/: the two steps above and below together.
Result<std::string> stored_run_summary(StateService& state, const UploadProgress& upload,
                                       Deadline deadline);
std::string to_stored_summary(const RunSummary& summary);

// Takes any bytes. Fails if they are damaged or of a newer format. What it returns is bounded.
Result<RunSummary> parse_stored_summary(std::string_view stored);
Result<UploadProgress> upload_progress_in(std::string_view stored);

}  // namespace rayscope
