#include "logs/log_cuts.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestUpdate = 4096;
constexpr std::size_t kMostContinuationBytes = 3;

// tqdm ends an update of a nested bar by moving the cursor up, and begins the next by moving down.
bool is_drawn_over(std::string_view line) {
  return line.size() <= kLongestUpdate && (line.ends_with('\r') || line.ends_with("\x1b[A\n"));
}

std::vector<std::string_view> lines_and_updates(std::string_view bytes) {
  std::vector<std::string_view> lines;
  for (; !bytes.empty(); bytes.remove_prefix(lines.back().size()))
    lines.push_back(bytes.substr(0, first_line_length(bytes)));
  return lines;
}

LogCut take_lines(const std::vector<std::string_view>& lines, std::size_t room) {
  LogCut cut;
  for (const std::string_view line : lines) {
    if (is_drawn_over(line)) {
      cut.drawn_over += line.size();
    } else if (cut.length - cut.drawn_over + line.size() > room) {
      break;
    }
    cut.length += line.size();
  }
  return cut;
}

}  // namespace

std::size_t next_character(std::string_view bytes, std::size_t at) {
  const std::size_t farthest = std::min(at + kMostContinuationBytes, bytes.size());
  while (at < farthest && (static_cast<unsigned char>(bytes[at]) & 0xC0U) == 0x80U) ++at;
  return at;
}

std::size_t first_line_length(std::string_view bytes) {
  const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
  if (end == bytes.end()) return std::string_view::npos;
  const std::size_t at = end - bytes.begin();
  return at + (bytes.substr(at).starts_with("\r\n") ? 2 : 1);
}

LogCut leading_lines(std::string_view bytes, std::size_t room, bool is_cut) {
  std::vector<std::string_view> lines = lines_and_updates(bytes);
  if (is_cut && !lines.empty() && !bytes.ends_with('\n')) lines.pop_back();
  if (const LogCut cut = take_lines(lines, room); cut.length > 0) return cut;
  std::string held;
  return {whole_characters(held, bytes.substr(0, room)).size()};
}

LogCut trailing_lines(std::string_view bytes, std::size_t room, bool is_cut) {
  std::vector<std::string_view> lines = lines_and_updates(bytes);
  std::ranges::reverse(lines);
  if (is_cut && !lines.empty()) lines.pop_back();
  if (const LogCut cut = take_lines(lines, room); cut.length > 0) return cut;
  return {bytes.size() - next_character(bytes, bytes.size() - std::min(room, bytes.size()))};
}

}  // namespace rayscope
