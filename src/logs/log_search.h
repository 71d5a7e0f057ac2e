#pragma once

#include "base/clock.h"
#include "model/log.h"

namespace rayscope {

inline constexpr std::int64_t kMaxLogMatches = 10'000;

// Gives the whole of one file to the sink.
using ReadWholeLog = std::function<Status(const std::string& file, const ByteSink&)>;

// Finds the matching lines of `files`, in memory that does not grow with them. A long line is cut
// to the part around its match. A file that has been deleted meanwhile is skipped.
Result<LogMatches> search_logs(const LogSearch& search, const std::vector<std::string>& files,
                               const ReadWholeLog& read, Deadline deadline);

// The files, not folders, that any of the globs matches, sorted.
Result<std::vector<std::string>> expand_globs(
    const std::vector<std::string>& globs,
    const std::function<Result<std::vector<std::string>>(std::string_view)>& list);

}  // namespace rayscope
