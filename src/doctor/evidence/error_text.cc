#include "doctor/evidence/error_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "model/traceback.h"

namespace rayscope {
namespace {

re2::StringPiece piece(std::string_view text) {
  return {text.data(), text.size()};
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

CrashOutput parse_crash(std::string_view output) {
  constexpr std::size_t kFrames = 6;
  CrashOutput crash;
  for (const std::string_view line : split(output, '\n')) {
    if (const std::string signal = signal_named(line); !signal.empty()) crash.signal = signal;
    if (line.starts_with("Fatal Python error")) {
      crash.lines = {shortened(line)};
    } else if (!crash.lines.empty() && crash.lines.size() <= kFrames &&
               line.starts_with("  File \"") && !is_rays_own_file(line.substr(8))) {
      crash.lines.push_back(shortened(line));
    }
  }
  if (crash.lines.empty()) crash.lines = last_lines(output, kFrames);
  return crash;
}

std::vector<std::string> fatal_lines(std::string_view output) {
  constexpr std::size_t kLines = 4;
  // Ray's log lines start with a time and then a letter for the severity.
  static const RE2 kFatal(
      R"(^\[[^\]]* [CF] [^\]]*\]|Check failed|terminate called|what\(\): |^ERROR: )");
  std::vector<std::string> lines;
  for (const std::string_view line : split(output, '\n')) {
    if (lines.size() < kLines && RE2::PartialMatch(piece(line), kFatal) &&
        std::ranges::count(lines, shortened(line)) == 0)
      lines.push_back(shortened(line));
  }
  return lines.empty() ? last_lines(output, kLines) : lines;
}

LostObject parse_loss(std::string_view error) {
  static const RE2 kObject("Failed to retrieve object ([0-9a-f]{56})");
  static const RE2 kOwner(R"((?:/logs/\*|Owner Id: |submitted it, )([0-9a-f]{56}))");
  LostObject lost;
  RE2::PartialMatch(piece(error), kObject, &lost.id);
  RE2::PartialMatch(piece(error), kOwner, &lost.owner_id);
  // An id that is all f is Ray's nil id.
  if (lost.id.find_first_not_of('f') == std::string::npos) lost.id.clear();
  return lost;
}

std::string installer_complaint(std::string_view log) {
  // The most specific patterns come first.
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
