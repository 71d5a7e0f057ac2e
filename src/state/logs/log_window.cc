#include "state/logs/log_window.h"

#include <algorithm>

#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kWindowBytes = 32 << 10;
constexpr std::int32_t kLinesOutOfReach = 300;

std::int64_t reach_of(const LogPart& part) {
  return std::max<std::int64_t>(
      0, std::min(part.range.end.value_or(kLogServiceReach), kLogServiceReach) -
             part.range.start.value_or(0));
}

void drop_first_line(LogWindow& window) {
  const std::size_t cut = window.text.find('\n') + 1;
  if (cut == window.text.size()) return;
  window.text.erase(0, cut);
  window.start += static_cast<std::int64_t>(cut);
}

void drop_unfinished_line(LogWindow& window) {
  const std::size_t kept = window.text.rfind('\n') + 1;
  if (kept == 0 || window.end == window.size) return;
  window.text.resize(kept);
  window.end = window.start + static_cast<std::int64_t>(kept);
}

}  // namespace

Result<std::string> LogWindows::read_part(const LogPart& part, std::int64_t from,
                                          std::int64_t to) const {
  if (part.recorded) return logs_.recorded_slice(part, from, to, deadline_);
  const std::int64_t base = part.range.start.value_or(0);
  std::string bytes;
  const Status read =
      logs_.read({part.node, {.file = part.range.file, .start = base + from, .end = base + to}},
                 time_left(deadline_), [&](std::string_view data) -> Status {
                   bytes += data;
                   return {};
                 });
  // Ray's own agent refuses an offset past the end.
  if (!read && read.error().kind != ErrorKind::NotFound) return read.error();
  return bytes;
}

// Ray's log service does not tell sizes, but a read that comes back short has found the end.
Result<std::int64_t> LogWindows::size_on_node(const LogPart& part, std::int64_t hint) const {
  std::int64_t least = 0;
  std::int64_t most = reach_of(part);
  for (std::int64_t at = std::clamp<std::int64_t>(hint - 1, 0, most); least < most;) {
    const std::int64_t until = std::min(at + kWindowBytes, most);
    if (Clock::now() > deadline_)
      return fail(ErrorKind::Timeout, "the node was too slow to read {}.", part.range.file);
    TRY_ASSIGN(const std::string bytes, read_part(part, at, until));
    if (!bytes.empty()) least = at + std::ssize(bytes);
    if (at + std::ssize(bytes) < until) most = at + std::ssize(bytes);
    at = std::max(least, std::min((least + most - kWindowBytes) / 2, least * 16));
  }
  return least;
}

Status LogWindows::measure(std::int64_t hint) {
  sizes_.clear();
  size_ = 0;
  for (const LogPart& part : parts_) {
    TRY_ASSIGN(sizes_.emplace_back(),
               part.recorded ? logs_.recorded_size(part, deadline_)
                             : size_on_node(part, &part == &parts_.back() ? hint - size_ : 0));
    size_ += sizes_.back();
  }
  return {};
}

Result<LogWindow> LogWindows::read(std::int64_t from, std::int64_t to) const {
  LogWindow window{.start = std::clamp<std::int64_t>(from, 0, size_), .size = size_};
  std::int64_t base = 0;
  for (std::size_t i = 0; i < parts_.size(); base += sizes_[i++]) {
    const std::int64_t first = std::max<std::int64_t>(window.start - base, 0);
    const std::int64_t after_last = std::min(to - base, sizes_[i]);
    if (first >= after_last) continue;
    TRY_ASSIGN(const std::string bytes, read_part(parts_[i], first, after_last));
    window.text += bytes;
  }
  window.end = window.start + std::ssize(window.text);
  return window;
}

Result<LogWindow> LogWindows::starting_at(std::int64_t position, bool may_be_mid_line) {
  TRY(measure(position));
  const bool looks_back = may_be_mid_line && position > 0 && position < size_;
  TRY_ASSIGN(LogWindow window, read(position - (looks_back ? 1 : 0), position + kWindowBytes));
  if (looks_back) drop_first_line(window);
  drop_unfinished_line(window);
  return window;
}

Result<LogWindow> LogWindows::ending_at(std::int64_t position) {
  if (sizes_.empty()) TRY(measure(0));
  const std::int64_t end = std::min(position, size_);
  TRY_ASSIGN(LogWindow window, read(end - kWindowBytes, end));
  if (window.start > 0) drop_first_line(window);
  return window;
}

Result<LogWindow> LogWindows::starting_at_line(std::int64_t number) {
  std::int64_t line = 1;
  std::int64_t position = 0;
  const auto count_lines = [&](std::string_view data) -> Status {
    std::size_t at = 0;
    for (; line < number && (at = data.find('\n', at)) != std::string_view::npos; ++line) ++at;
    position += static_cast<std::int64_t>(std::min(at, data.size()));
    if (line < number && Clock::now() < deadline_) return {};
    return fail(ErrorKind::Timeout, "there was no time to read on to line {}.",
                format_count(number));
  };
  for (const LogPart& part : parts_) {
    if (line == number) break;
    const Status read = logs_.read(part, time_left(deadline_), count_lines);
    if (!read && line < number) return read.error();
  }
  TRY_ASSIGN(LogWindow window, starting_at(position, false));
  if (window.text.empty())
    return fail(ErrorKind::NotFound, "line {} is {}.", format_count(number),
                position > size_ ? "past the first 2 GiB, where Ray's log service cannot seek"
                                 : "past the end of the log");
  return window;
}

Result<LogWindow> LogWindows::last() {
  TRY(measure(0));
  const LogPart* part = parts_.empty() ? nullptr : &parts_.back();
  if (part == nullptr || part->recorded ||
      sizes_.back() + part->range.start.value_or(0) < kLogServiceReach)
    return ending_at(size_);
  // The part is one task's, and the file's last lines would belong to other tasks.
  if (part->range.end) {
    return fail(ErrorKind::Unsupported, "Ray's log service cannot seek past 2 GiB in {}",
                part->range.file);
  }
  LogWindow window{.start = size_, .end = size_, .size = size_, .is_out_of_reach = true};
  TRY(logs_.read({part->node, {part->range.file, kLinesOutOfReach}}, time_left(deadline_),
                 [&](std::string_view data) -> Status {
                   window.text += data;
                   if (std::ssize(window.text) > 4 * kWindowBytes)
                     window.text.erase(0, window.text.size() - 4 * kWindowBytes);
                   return {};
                 }));
  return window;
}

}  // namespace rayscope
