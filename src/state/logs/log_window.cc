#include "state/logs/log_window.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "logs/log_cuts.h"
#include "logs/log_search.h"

namespace rayscope {
namespace {

constexpr std::int64_t kWindowBytes = 32 << 10;
// Of a window that is mostly a progress bar, and would otherwise show next to nothing.
constexpr std::int64_t kWideWindowBytes = 1 << 20;
constexpr std::int64_t kCheckedBytes = 1024;
constexpr std::int32_t kLinesOutOfReach = 300;

std::int64_t look_back_from(std::int64_t offset) {
  return std::min(offset, kCheckedBytes);
}

// A check covers the start of the file, and the bytes just before the offset.
std::int64_t check_of(std::string_view head, std::string_view before) {
  before.remove_prefix(before.size() - look_back_from(std::ssize(before)));
  return static_cast<std::uint32_t>(
      stable_hash(std::string(head.substr(0, before.size())).append(before)));
}

Result<std::string> head_of(const LogSection& section) {
  return section.read(0, look_back_from(section.size()));
}

// A recording differs from the node's file where it has masked a secret, or has a gap.
bool may_have_been_altered(const LogSection& section, std::string_view bytes) {
  return section.part().recorded &&
         bytes.find_first_of(std::string_view("*\0", 2)) != std::string_view::npos;
}

bool is_mostly_drawn_over(const LogCut& cut) {
  return cut.drawn_over > cut.length / 2;
}

bool names_file_of(const LogPlace& place, const LogPart& part) {
  return place.part == part.range.file || place.part.starts_with(part.range.file + "#");
}

Result<LogWindow> as_displaced(Result<LogWindow> window) {
  if (window) window->is_displaced = true;
  return window;
}

}  // namespace

Status LogWindows::measure(const LogPlace& hint) {
  for (const LogPart& part : parts_) {
    const bool is_hinted = hint.part.empty() ? parts_.size() == 1 : names_file_of(hint, part);
    TRY_ASSIGN(auto sections,
               LogSection::of(logs_, part, is_hinted ? hint.position : 0, deadline_));
    std::ranges::move(sections, std::back_inserter(sections_));
  }
  return {};
}

std::int64_t LogWindows::start_of(std::size_t section) const {
  std::int64_t start = 0;
  for (std::size_t i = 0; i < section; ++i) start += sections_[i].size();
  return start;
}

LogWindows::Spot LogWindows::spot_at(std::int64_t position) const {
  Spot spot{0, std::min(position, size())};
  while (spot.section + 1 < sections_.size() && spot.offset >= sections_[spot.section].size())
    spot.offset -= sections_[spot.section++].size();
  return spot;
}

// The offset may lie past the end of a recorded file, which lacks its node's last seconds.
Result<std::optional<LogWindows::Spot>> LogWindows::find(const LogPlace& place) const {
  if (place.part.empty()) return std::optional(spot_at(place.position));
  std::optional<Spot> likely;
  bool is_newest = true;
  for (std::size_t i = sections_.size(); i-- > 0;) {
    const LogSection& section = sections_[i];
    if (!names_file_of(place, section.part())) continue;
    const Spot spot{i, place.position};
    const bool is_there = spot.offset <= section.size();
    if (section.part().recorded && place.part != section.part().range.file) {
      if (place.part == section.name()) return std::optional(spot);
      continue;
    }
    std::string head;
    std::string before;
    if (is_there) {
      TRY_ASSIGN(head, head_of(section));
      TRY_ASSIGN(before, section.read(spot.offset - look_back_from(spot.offset), spot.offset));
      if (!place.check || check_of(head, before) == place.check) return std::optional(spot);
    }
    if (std::exchange(is_newest, false) &&
        (is_there ? may_have_been_altered(section, head + before) : section.part().recorded))
      likely = spot;
  }
  return likely;
}

Result<LogWindow> LogWindows::beside(const LogPlace& place, bool goes_forward) {
  TRY(measure(place));
  const auto read = [&](Spot spot) {
    return goes_forward ? read_forward(spot) : read_backward(spot);
  };
  const auto named =
      std::ranges::find_if(parts_, [&](const LogPart& part) { return names_file_of(place, part); });
  if (!place.part.empty() && named == parts_.end())
    return fail(ErrorKind::NotFound, "{} can no longer be read.", quote(place.part));
  if (sections_.empty()) return read_end();
  TRY_ASSIGN(const std::optional<Spot> spot, find(place));
  if (!spot && named->recorded)
    return fail(ErrorKind::NotFound,
                "the recording has other bytes than the node had at this place in {}.",
                named->range.file);
  if (!spot) return as_displaced(read_end());
  TRY_ASSIGN(LogWindow window, read(*spot));
  // The file may have been rewritten between the check and the read.
  const bool adjoins = place.check && !sections_[spot->section].part().recorded &&
                       window.part == place.part && !window.is_out_of_reach;
  if (adjoins && (goes_forward ? window.start_check : window.end_check) != place.check)
    return as_displaced(read_end());
  return window;
}

Result<LogWindow> LogWindows::window_of(Spot start, std::int64_t length,
                                        std::string_view bytes) const {
  const LogSection& section = sections_[start.section];
  TRY_ASSIGN(const std::string head, head_of(section));
  const std::string_view before = bytes.substr(0, look_back_from(start.offset));
  const std::int64_t base = start_of(start.section);
  return LogWindow{.text = std::string(bytes.substr(before.size())),
                   .start = base + start.offset,
                   .end = base + start.offset + length,
                   .size = size(),
                   .part = section.name(),
                   .part_start = base,
                   .start_check = check_of(head, before),
                   .end_check = check_of(head, bytes),
                   .is_last = base + std::min(start.offset + length, section.size()) == size() &&
                              !section.exceeds_reach()};
}

Result<LogWindow> LogWindows::gap_of(Spot start, std::int64_t length) const {
  TRY_ASSIGN(LogWindow window, window_of(start, length, ""));
  window.is_gap = true;
  return window;
}

Result<LogWindow> LogWindows::read_forward(Spot spot) const {
  while (spot.offset >= sections_[spot.section].size() && start_of(spot.section + 1) < size())
    spot = {spot.section + 1, 0};
  const LogSection& section = sections_[spot.section];
  if (spot.offset >= section.size() && section.exceeds_reach()) return read_end();
  const LogSection::Stretch stretch = section.stretch_at(spot.offset);
  if (stretch.is_gap && spot.offset < section.size()) return gap_of(spot, stretch.to - spot.offset);

  const std::int64_t look_back = look_back_from(spot.offset);
  // The end of a growing file, like a cut, may be inside a character.
  const bool may_grow = !section.part().recorded && start_of(spot.section + 1) == size();
  for (std::int64_t most = kWindowBytes;; most = kWideWindowBytes) {
    const std::int64_t to = std::min(spot.offset + most, stretch.to);
    TRY_ASSIGN(const std::string bytes, section.read(spot.offset - look_back, to));
    const std::string_view before = std::string_view(bytes).substr(0, look_back);
    std::string held;
    const std::string text = may_grow ? whole_characters(held, bytes.substr(before.size()))
                                      : bytes.substr(before.size());
    const LogCut cut = leading_lines(text, kWindowBytes, to < stretch.to);
    if (most == kWindowBytes && to < stretch.to && is_mostly_drawn_over(cut)) continue;
    TRY_ASSIGN(LogWindow window, window_of(spot, static_cast<std::int64_t>(cut.length),
                                           bytes.substr(0, before.size() + cut.length)));
    window.is_last =
        window.is_last || (window.end + std::ssize(held) == size() && !section.exceeds_reach());
    return window;
  }
}

Result<LogWindow> LogWindows::read_backward(Spot spot) const {
  while (spot.offset == 0 && spot.section > 0)
    spot = {spot.section - 1, sections_[spot.section - 1].size()};
  if (spot.offset == 0) return window_of(spot, 0, "");
  const LogSection& section = sections_[spot.section];
  const LogSection::Stretch stretch = section.stretch_at(spot.offset - 1);
  if (stretch.is_gap) return gap_of({spot.section, stretch.from}, spot.offset - stretch.from);

  const bool is_growing_end =
      !section.part().recorded && start_of(spot.section) + spot.offset == size();
  for (std::int64_t most = kWindowBytes;; most = kWideWindowBytes) {
    const std::int64_t from = std::max(spot.offset - most, stretch.from);
    const std::int64_t first = from - look_back_from(from);
    TRY_ASSIGN(std::string bytes, section.read(first, spot.offset));
    std::string held;
    if (is_growing_end) bytes = whole_characters(held, bytes);
    const std::string_view text =
        std::string_view(bytes).substr(std::min(from - first, std::ssize(bytes)));
    const LogCut cut = trailing_lines(text, kWindowBytes, from > stretch.from);
    if (most == kWindowBytes && from > stretch.from && is_mostly_drawn_over(cut)) continue;
    const auto length = static_cast<std::int64_t>(cut.length);
    const std::int64_t start = first + std::ssize(bytes) - length;
    TRY_ASSIGN(
        LogWindow window,
        window_of({spot.section, start}, length,
                  bytes.substr(std::max<std::int64_t>(0, start - look_back_from(start) - first))));
    window.is_last = window.is_last || (is_growing_end && !section.exceeds_reach());
    return window;
  }
}

Result<LogWindow> LogWindows::read_end() const {
  if (sections_.empty()) return LogWindow{.is_last = true};
  const LogSection& section = sections_.back();
  if (!section.exceeds_reach()) return read_backward({sections_.size() - 1, section.size()});
  const LogPart& part = section.part();
  // The part is one task's, and the file's last lines would belong to other tasks.
  if (part.range.end) {
    return fail(ErrorKind::Unsupported, "Ray's log service cannot seek past 2 GiB in {}",
                part.range.file);
  }
  LogWindow window{
      .start = size(), .end = size(), .size = size(), .is_last = true, .is_out_of_reach = true};
  TRY(logs_.read({part.node, {part.range.file, kLinesOutOfReach}}, time_left(deadline_),
                 [&](std::string_view data) -> Status {
                   window.text += data;
                   if (std::ssize(window.text) > 4 * kWindowBytes)
                     window.text.erase(
                         0, next_character(window.text, window.text.size() - 4 * kWindowBytes));
                   return {};
                 }));
  return window;
}

Result<LogWindow> LogWindows::last() {
  TRY(measure({}));
  return read_end();
}

Result<LogWindow> LogWindows::starting_near(std::int64_t position) {
  TRY(measure({}));
  if (position >= size()) return read_end();
  Spot spot = spot_at(position);
  const LogSection& section = sections_[spot.section];
  const LogSection::Stretch stretch = section.stretch_at(spot.offset);
  if (stretch.is_gap || spot.offset == stretch.from)
    return read_forward({spot.section, stretch.from});
  const std::int64_t from = spot.offset - 1;
  TRY_ASSIGN(const std::string bytes,
             section.read(from, std::min(from + kWindowBytes, stretch.to)));
  const std::size_t line = first_line_length(bytes);
  spot.offset =
      from + static_cast<std::int64_t>(line == std::string::npos ? next_character(bytes, 1) : line);
  return start_of(spot.section) + spot.offset < size() ? read_forward(spot) : read_end();
}

Result<LogWindow> LogWindows::starting_at_line(std::int64_t number) {
  TRY(measure({}));
  std::int64_t line = 1;
  for (Spot spot; spot.section < sections_.size();) {
    const LogSection& section = sections_[spot.section];
    if (spot.offset >= section.size()) {
      if (section.exceeds_reach()) {
        return fail(ErrorKind::NotFound,
                    "line {} is past the first 2 GiB, where Ray's log service cannot seek.",
                    format_count(number));
      }
      spot = {spot.section + 1, 0};
      continue;
    }
    const LogSection::Stretch stretch = section.stretch_at(spot.offset);
    if (stretch.is_gap) return as_displaced(read_forward(spot));
    if (line == number) return read_forward(spot);
    if (Clock::now() > deadline_)
      return fail(ErrorKind::Timeout, "there was no time to read on to line {}.",
                  format_count(number));
    TRY_ASSIGN(const std::string bytes,
               section.read(spot.offset, std::min(spot.offset + 4 * kWideWindowBytes, stretch.to)));
    if (bytes.empty()) break;
    std::size_t at = 0;
    for (; line < number && (at = bytes.find('\n', at)) != std::string::npos; ++line) ++at;
    spot.offset += static_cast<std::int64_t>(std::min(at, bytes.size()));
  }
  return fail(ErrorKind::NotFound, "line {} is past the end of the log.", format_count(number));
}

// An offset from a search of a node counts from the start of the file that then had the name, which
// in a recording may be any of several.
Result<LogWindow> LogWindows::starting_at_match(std::int64_t offset,
                                                std::optional<std::int64_t> check) {
  TRY(measure({.position = offset}));
  if (offset >= size()) return as_displaced(read_end());
  std::vector<Spot> spots{spot_at(offset)};
  for (std::size_t i = sections_.size() - 1; i > 0; --i) spots.push_back({i, offset});
  for (const Spot& spot : spots) {
    const LogSection& section = sections_[spot.section];
    if (spot.offset >= section.size() || section.stretch_at(spot.offset).is_gap) continue;
    TRY_ASSIGN(const std::string bytes,
               section.read(spot.offset, std::min(spot.offset + kCheckedBytes, section.size())));
    const bool may_be_masked =
        spots.size() == 1 &&
        may_have_been_altered(section, bytes.substr(0, first_line_length(bytes)));
    if (!check || starts_with_match(bytes, *check) || may_be_masked) return read_forward(spot);
  }
  sections_.clear();
  return as_displaced(starting_near(offset));
}

}  // namespace rayscope
