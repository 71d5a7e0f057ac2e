#include "doctor/evidence/error_text.h"
#include "doctor/rules.h"

namespace rayscope {

Findings head_failed(const Snapshot& snapshot) {
  if (!snapshot.head_never_joined) return {};
  const std::vector<std::string> words = fatal_lines(snapshot.last_words_of_raylet);
  Finding finding{
      .severity = Severity::Error,
      .summary = "The head did not start: its raylet never joined the cluster.",
      .remedy = "`rayscope logs raylet` and `rayscope logs raylet --err` have its output."};
  for (const std::string& line : words) finding.evidence.push_back("  " + line);
  if (words.empty()) finding.evidence.emplace_back("Its output could not be read.");
  return {finding};
}

}  // namespace rayscope
