#pragma once

#include "base/clock.h"
#include "model/log.h"

namespace rayscope {

inline constexpr std::int64_t kMaxLogMatches = 10'000;

// Gives the whole of one file to the sinks.
using ReadWholeLog =
    std::function<Status(const std::string& file, const ByteSink&, const GapSink&)>;

// Sums up the start of a match's text and its length, so that a link can tell whether the text is
// still at its offset.
std::int64_t match_check(std::string_view text);
bool starts_with_match(std::string_view bytes, std::int64_t check);

// Finds the matching lines of `files`, in memory that does not grow with them. A long line is cut
// to the part around its match, and a progress bar to the last of its updates that matches. A file
// that has been deleted meanwhile is skipped.
Result<LogMatches> search_logs(const LogSearch& search, const std::vector<std::string>& files,
                               const ReadWholeLog& read, Deadline deadline);

// The files, not folders, that any of the globs matches, sorted.
Result<std::vector<std::string>> expand_globs(
    const std::vector<std::string>& globs,
    const std::function<Result<std::vector<std::string>>(std::string_view)>& list);

}  // namespace rayscope
