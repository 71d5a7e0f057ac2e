#include "archive/runs/job_name.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "archive/runs/run_fields.h"
#include "base/text.h"
#include "model/secrets.h"

namespace rayscope {
namespace {

using Words = std::span<std::string>;

Words without_interpreter(Words words) {
  static const RE2 kSetting(R"([A-Za-z_]\w*=.*)");
  static const RE2 kPython(R"((?:.*/)?python[\d.]*)");
  while (words.size() > 1 && RE2::FullMatch(words.front(), kSetting)) words = words.subspan(1);
  if (!RE2::FullMatch(words.front(), kPython)) return words;
  for (std::size_t at = 1; at < words.size() && words[at] != "-c"; ++at) {
    if (!words[at].starts_with('-')) return words.subspan(at);
    if (words[at] == "-W" || words[at] == "-X") ++at;
  }
  return words;
}

}  // namespace

std::string job_name(std::string_view entrypoint, const Json& metadata,
                     std::string_view submission_id) {
  static const RE2 kChanging(
      R"([[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})"
      R"(|20\d\d[-/]?[01]\d[-/]?[0-3]\d(?:[T_-]\d\d[:-]?\d\d(?:[:-]?\d\d(?:\.\d+)?)?Z?)?\b)"
      R"(|\b[[:xdigit:]]{12,}\b|\b1\d{9}\b)");
  const std::string_view given = trim(text_of(member(metadata, "job_name")));
  // Ray itself sets it to the submission id.
  if (!given.empty() && given != submission_id) return cut_text(mask_secrets(given), kLongestName);
  std::vector<std::string> all = absl::StrSplit(valid_utf8(mask_secrets(entrypoint)),
                                                absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (all.empty()) return "(no command)";
  const Words words = without_interpreter(all);
  if (!words.front().ends_with('/')) words.front().erase(0, words.front().rfind('/') + 1);
  std::string name = join(words, " ");
  RE2::GlobalReplace(&name, kChanging, "*");
  return cut_text(name, kLongestName);
}

}  // namespace rayscope
