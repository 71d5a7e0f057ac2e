#pragma once

#include "archive/runs/run_list.h"
#include "net/http/http.h"

namespace rayscope {

struct RunFilterKey {
  std::string_view name;
  std::string_view help;
};

// Each is a query parameter of the API, and with `--` in front an option of `rayscope history`.
inline constexpr std::array<RunFilterKey, 8> kRunFilterKeys = {{
    {"outcome", "RUNNING, SUCCEEDED, FAILED, STOPPED or UNKNOWN, or several with commas between."},
    {"state", "The recording's state, such as ENDED or CUT_OFF, or several with commas between."},
    {"since", "Runs that were last seen at or after this time, such as 12h or 2027-01-01 03:00."},
    {"until", "Runs that started at or before this time."},
    {"job", "Runs of this job: its name, the first words of its name, or its submission id."},
    {"finding", "Runs with a finding of this code, or of one of several with commas between."},
    {"exception", "Runs with this exception: its signature, or a part of its type, site or text."},
    {"text", "Runs with this text in their name, cause, jobs, findings or exceptions."},
}};

// All of its parts must hold. An empty part holds for every run.
struct RunFilter {
  std::vector<RunOutcome> outcomes;
  std::vector<RunState> states;
  std::optional<std::int64_t> since_ms;
  std::optional<std::int64_t> until_ms;
  std::string job;
  std::vector<std::string> findings;
  std::string exception;  // this and `text` ignore case
  std::string text;

  bool matches(const ListedRun& run) const;
  bool matches(const RunJob& one) const;        // by `job` alone
  bool matches(const RunException& one) const;  // by `exception` alone
};

// Reads the keys above, and ignores other keys and empty values. A time without a zone is local.
Result<RunFilter> parse_run_filter(const Fields& query, std::int64_t now_ms = unix_ms());

}  // namespace rayscope
