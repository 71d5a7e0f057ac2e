#include "logs/log_search.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "logs/log_cuts.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestLine = 8U << 20U;  // a longer one is searched in pieces
constexpr std::size_t kLongestShown = 1600;
constexpr std::int64_t kCheckedLengths = 256;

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

  void skip_gap(std::int64_t bytes) {
    finish();
    offset_ += bytes;
    can_count_lines_ = false;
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
      keep(rest.substr(0, end - start), at - start, hit.size());
      skip(rest, std::min(end - start + 1, rest.size()));
    }
    skip(rest, rest.size());
    pending_.clear();
  }

 private:
  void skip(std::string_view& rest, std::size_t count) {
    line_number_ += std::ranges::count(rest.substr(0, count), '\n');
    offset_ += static_cast<std::int64_t>(count);
    rest.remove_prefix(count);
  }

  void keep(std::string_view line, std::size_t at, std::size_t length) {
    matches_.capped = std::ssize(matches_.found) >= max_matches_;
    if (matches_.capped) return;
    const auto end_of_update = [&] { return std::min(line.find('\r', at + length), line.size()); };
    for (re2::StringPiece later; end_of_update() + 1 < line.size() &&
                                 pattern_.Match({line.data(), line.size()}, end_of_update() + 1,
                                                line.size(), RE2::UNANCHORED, &later, 1);) {
      at = later.data() - line.data();
      length = later.size();
    }
    const std::size_t start = at == 0 ? 0 : line.rfind('\r', at - 1) + 1;
    const std::size_t end = end_of_update();
    const bool cuts_start = end - start > kLongestShown && at - start > kLongestShown / 4;
    const std::size_t from = cuts_start ? next_character(line, at - kLongestShown / 4) : start;
    const std::size_t to = next_character(line, std::min(end, from + kLongestShown));
    const std::string_view shown = line.substr(from, to - from);
    matches_.found.push_back(
        {.file = file_,
         .line_number = can_count_lines_ ? line_number_ : 0,
         .text = fmt::format("{}{}{}", cuts_start ? "…" : "", shown, to < end ? "…" : ""),
         .offset = offset_ + static_cast<std::int64_t>(from),
         .check = match_check(shown)});
  }

  const RE2& pattern_;
  std::int64_t max_matches_;
  const std::string& file_;
  LogMatches& matches_;
  std::string pending_;
  std::int64_t line_number_ = 1;
  std::int64_t offset_ = 0;
  bool can_count_lines_ = true;
};

}  // namespace

std::int64_t match_check(std::string_view text) {
  text = text.substr(0, kCheckedLengths - 1);
  return static_cast<std::uint32_t>(stable_hash(text)) * kCheckedLengths + std::ssize(text);
}

bool starts_with_match(std::string_view bytes, std::int64_t check) {
  return match_check(bytes.substr(0, check % kCheckedLengths)) == check;
}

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
    const auto feed = [&](std::string_view data) -> Status {
      in_file.feed(data);
      return should_continue() ? Status() : stop;
    };
    const auto skip_gap = [&](std::int64_t bytes) { in_file.skip_gap(bytes); };
    const Status status = should_continue() ? read(file, feed, skip_gap) : stop;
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
