// Ranks meet in each report, so the slowest is the one that never has to wait there.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kNotableWaitPercent = 15;
constexpr std::int64_t kCostlyWaitPercent = 30;
constexpr std::size_t kRanksShown = 4;

}  // namespace

Findings slow_rank(const Snapshot& snapshot) {
  Findings findings;
  for (const LibraryFact& run : snapshot.libraries.runs) {
    std::vector<const LibraryFact*> ranks = parts_in(run, "RUNNING");
    const auto wait_of = [](const LibraryFact* rank) { return rank->integer("wait_percent"); };
    if (ranks.size() < 2 || !std::ranges::all_of(ranks, [](const LibraryFact* rank) {
          return rank->has("wait_percent");
        }))
      continue;
    std::ranges::stable_sort(ranks, {}, wait_of);
    const LibraryFact& slowest = *ranks[0];
    const std::int64_t lost_percent = wait_of(ranks[1]) - wait_of(ranks[0]);
    if (lost_percent < kNotableWaitPercent) continue;
    const bool saves_for_all = slowest.has("checkpoint") && !ranks[1]->has("checkpoint");
    Finding& finding = findings.emplace_back(Finding{
        .severity = lost_percent >= kCostlyWaitPercent && !saves_for_all ? Severity::Warning
                                                                         : Severity::Info,
        .summary = fmt::format(
            "{} is always the slowest: the others spend {}% of their time waiting for it.",
            mention(slowest), lost_percent),
        .evidence = {fmt::format(
            "It is pid {} on {}.{}", slowest.integer("pid"),
            mention_node(snapshot, slowest.text("node_id")),
            saves_for_all ? " It is the one that saves the checkpoints." : "")},
        .remedy =
            saves_for_all
                ? "Nothing, if saving is expected to take this long. Otherwise save less often."
                : fmt::format("Compare its node and its share of the data with the others'. {} "
                              "shows where each is.",
                              command_for("stack", run)),
        .identity = run.id()});
    for (const LibraryFact* rank : ranks | std::views::take(kRanksShown))
      finding.evidence.push_back(describe_status(snapshot, *rank));
    add_thing(finding, run);
    add_thing(finding, slowest);
  }
  return findings;
}

}  // namespace rayscope
