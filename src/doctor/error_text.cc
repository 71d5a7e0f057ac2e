#include "doctor/error_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kLongestLine = 400;

re2::StringPiece piece(std::string_view text) {
  return {text.data(), text.size()};
}

std::string shortened(std::string_view line) {
  return valid_utf8(line.substr(0, kLongestLine)) + (line.size() > kLongestLine ? "…" : "");
}

bool is_rays_own(std::string_view file) {
  return file.starts_with("python/ray/") || file.find("-packages/ray/") != std::string_view::npos;
}

std::string signal_named(std::string_view line) {
  static const RE2 kReceived(R"(\*\*\* (SIG[A-Z]+) received)");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kFatal = {
      {{"Segmentation fault", "SIGSEGV"},
       {"Aborted", "SIGABRT"},
       {"Bus error", "SIGBUS"},
       {"Illegal instruction", "SIGILL"},
       {"Floating", "SIGFPE"}}};
  std::string signal;
  if (RE2::PartialMatch(piece(line), kReceived, &signal) || !line.starts_with("Fatal Python error"))
    return signal;
  for (const auto& [words, name] : kFatal) {
    if (line.find(words) != std::string_view::npos) return std::string(name);
  }
  return "";
}

}  // namespace

RaisedException parse_exception(std::string_view text) {
  // Plain searches, because tens of thousands of tracebacks are read for one answer.
  constexpr std::string_view kFrame = "  File \"";
  RaisedException raised;
  const std::vector<std::string_view> lines = split(text, '\n');
  bool follows_frame = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    if (line.starts_with(kFrame)) {
      follows_frame = true;
      const std::size_t quote_end = line.find("\", line ");
      const std::string_view file = line.substr(kFrame.size(), quote_end - kFrame.size());
      if (quote_end == std::string_view::npos || is_rays_own(file)) continue;
      raised.place = fmt::format("{}:{}", file.substr(file.rfind('/') + 1),
                                 replace_all(line.substr(quote_end + 8), ", in ", " in "));
      raised.code = i + 1 < lines.size() && lines[i + 1].starts_with("    ")
                        ? shortened(trim(lines[i + 1]))
                        : "";
    } else if (follows_frame && !line.empty() && line.front() != ' ') {
      follows_frame = false;
      raised.line = shortened(line);
    }
  }
  if (raised.line.empty()) {
    const auto last = last_lines(text, 1);
    raised.line = last.empty() ? "" : last.front();
  }
  raised.type = raised.line.substr(0, raised.line.find_first_of(": "));
  return raised;
}

CrashOutput parse_crash(std::string_view output) {
  constexpr std::size_t kFrames = 6;
  CrashOutput crash;
  for (const std::string_view line : split(output, '\n')) {
    if (const std::string signal = signal_named(line); !signal.empty()) crash.signal = signal;
    if (line.starts_with("Fatal Python error")) {
      crash.lines = {shortened(line)};
    } else if (!crash.lines.empty() && crash.lines.size() <= kFrames &&
               line.starts_with("  File \"") && !is_rays_own(line.substr(8))) {
      crash.lines.push_back(shortened(line));
    }
  }
  if (crash.lines.empty()) crash.lines = last_lines(output, kFrames);
  return crash;
}

std::string installer_complaint(std::string_view log) {
  // The most telling kinds of line first.
  static const std::array<RE2, 3> kPatterns = {
      RE2("No matching distribution|No solution "
          "found|ResolutionImpossible|PackagesNotFound|ResolvePackageNotFound|was not found "
          "in|Invalid requirement|Cannot install"),
      RE2(R"(^(ERROR|error|fatal)\b|^×)"), RE2(R"(^[\w.]+(Error|Exception)\b)")};
  const std::vector<std::string> lines = last_lines(log, 500);
  for (const RE2& pattern : kPatterns) {
    for (const std::string& line : lines | std::views::reverse) {
      if (RE2::PartialMatch(piece(trim(line)), pattern)) return std::string(trim(line));
    }
  }
  return lines.empty() ? "no reason was given" : std::string(trim(lines.back()));
}

std::vector<std::string> last_lines(std::string_view text, std::size_t count) {
  std::vector<std::string> kept;
  const std::vector<std::string_view> lines = split(text, '\n');
  for (const std::string_view line : lines | std::views::reverse) {
    if (kept.size() == count) break;
    const bool is_mark = line.starts_with(":job_id:") || line.starts_with(":task_name:") ||
                         line.starts_with(":actor_name:");
    if (!is_mark && line.find_first_not_of(" \t\r^~") != std::string_view::npos)
      kept.push_back(shortened(line));
  }
  std::ranges::reverse(kept);
  return kept;
}

std::string first_sentence(std::string_view text) {
  text = trim(text);
  return shortened(text.substr(0, std::min(text.find(". "), text.find('\n'))));
}

}  // namespace rayscope
