#include "logs/log_search.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestLine = 8U << 20U;  // a longer one is searched in pieces
constexpr std::size_t kLongestShown = 1600;

class FileSearch {
 public:
  FileSearch(const RE2& pattern, std::int64_t max_matches, const std::string& file,
             LogMatches& matches)
      : pattern_(pattern), max_matches_(max_matches), file_(file), matches_(matches) {}

  void feed(std::string_view data) {
    const std::size_t whole = data.rfind('\n') + 1;
    pending_ += data.substr(0, whole);
    if (whole > 0 || pending_.size() > kLongestLine) finish();
    pending_ += data.substr(whole);
  }

  // The pattern runs over many lines at once, which is far faster than line by line.
  void finish() {
    std::string_view rest = pending_;
    re2::StringPiece hit;
    while (!rest.empty() && !matches_.capped &&
           pattern_.Match({rest.data(), rest.size()}, 0, rest.size(), RE2::UNANCHORED, &hit, 1)) {
      const std::size_t at = hit.data() - rest.data();
      const std::size_t start = at == 0 ? 0 : rest.rfind('\n', at - 1) + 1;
      if (start == rest.size()) break;
      const std::size_t end = std::min(rest.find('\n', at), rest.size());
      skip(rest, start);
      keep(rest.substr(0, end - start), at - start);
      skip(rest, std::min(end - start + 1, rest.size()));
    }
    skip(rest, rest.size());
    pending_.clear();
  }

 private:
  void skip(std::string_view& rest, std::size_t count) {
    line_number_ += std::ranges::count(rest.substr(0, count), '\n');
    rest.remove_prefix(count);
  }

  void keep(std::string_view line, std::size_t at) {
    matches_.capped = std::ssize(matches_.found) >= max_matches_;
    if (matches_.capped) return;
    const std::size_t from =
        line.size() > kLongestShown && at > kLongestShown / 4 ? at - kLongestShown / 4 : 0;
    const std::string_view shown = line.substr(from, kLongestShown);
    matches_.found.push_back({file_, line_number_,
                              fmt::format("{}{}{}", from > 0 ? "…" : "", shown,
                                          from + shown.size() < line.size() ? "…" : "")});
  }

  const RE2& pattern_;
  std::int64_t max_matches_;
  const std::string& file_;
  LogMatches& matches_;
  std::string pending_;
  std::int64_t line_number_ = 1;
};

}  // namespace

Result<LogMatches> search_logs(const LogSearch& search, const std::vector<std::string>& files,
                               const ReadWholeLog& read, Deadline deadline) {
  RE2::Options options(RE2::Quiet);
  options.set_never_nl(true);
  const RE2 pattern("(?m)" + search.pattern, options);
  if (!pattern.ok())
    return invalid("{} is not a regular expression ({}).", quote(search.pattern),
                   replace_all(pattern.error(), "(?m)", ""));

  LogMatches matches;
  for (const std::string& file : files) {
    if (matches.capped) break;
    FileSearch in_file(pattern, std::min(search.max_matches, kMaxLogMatches), file, matches);
    const auto should_continue = [&] { return !matches.capped && Clock::now() < deadline; };
    const Error stop{ErrorKind::Timeout, "the search has ended"};
    const Status status =
        !should_continue() ? stop : read(file, [&](std::string_view data) -> Status {
          in_file.feed(data);
          return should_continue() ? Status() : stop;
        });
    if (status) in_file.finish();
    if (!status && !matches.capped && status.error().kind != ErrorKind::NotFound)
      ++matches.unsearched_files;
  }
  return matches;
}

Result<std::vector<std::string>> expand_globs(
    const std::vector<std::string>& globs,
    const std::function<Result<std::vector<std::string>>(std::string_view)>& list) {
  std::set<std::string> files;
  for (const std::string& glob : globs) {
    TRY_ASSIGN(const auto names, list(glob));
    for (const std::string& name : names) {
      if (!name.ends_with('/')) files.insert(name);
    }
  }
  return std::vector<std::string>(files.begin(), files.end());
}

}  // namespace rayscope
