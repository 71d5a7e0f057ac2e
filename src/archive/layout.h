#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"

// Where things are in an archive. Only a run's own head writes its keys, so any number of clusters
// share an archive with no lock.
//
//   runs/RUN.json   The run's summary. It is written before any rows, and is deleted after them.
//   rows/RUN/...    The segments of its recording. See replica/segment_name.h.

namespace rayscope {

inline constexpr std::string_view kSummaryFolder = "runs/";
inline constexpr std::string_view kSummaryExtension = ".json";
inline constexpr std::string_view kRowsFolder = "rows/";

// A live run's summary is written at least this often.
inline constexpr auto kSummaryPause = 10s;
// A run that has not ended, and of which nothing was written for this long, has lost its head or
// its way to the archive.
inline constexpr auto kSilenceOfAHead = 45s;

inline std::string summary_key(std::string_view run) {
  return std::string(kSummaryFolder).append(run).append(kSummaryExtension);
}

inline std::string rows_folder(std::string_view run) {
  return std::string(kRowsFolder).append(run) + '/';
}

// A session's name with a suffix, because a head that starts again over Redis keeps the session's
// name and makes a new recording. `started_ms` is when the recording was made.
std::string run_name(std::string_view session_name, std::int64_t started_ms);
// Whether it is safe as a part of a key, a path and a URL.
bool is_run_name(std::string_view name);

}  // namespace rayscope
