// For a run in which no rank waits for another, because all of them are stuck.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kOverdueReportMs = 45'000;

bool is_stuck_rank(const Snapshot& snapshot, const LibraryFact& rank, const WorkerView* worker) {
  if (!stands_still(worker) || worker->thread() == nullptr) return false;
  const std::int64_t silent_ms =
      snapshot.now_ms - std::max(rank.integer("last_report_ms"), rank.integer("start_time_ms"));
  if (saves_a_checkpoint(*worker->thread()) && silent_ms < kLongestCheckpointMs) return false;
  if (hung_thread(worker) != nullptr) return silent_ms >= 2 * rank.integer("step_time_ms");
  // The log lags, so a rank that has just moved on still looks silent.
  return rank.has("step_time_ms") && worker->same_for_ms(*worker->thread()) >= kStandsStillMs &&
         silent_ms >= std::max(kOverdueReportMs, 20 * rank.integer("step_time_ms"));
}

}  // namespace

Findings train_stalled(const Snapshot& snapshot) {
  Findings findings;
  const WorkerViews& workers = workers_in(snapshot);
  for (const LibraryFact& run : snapshot.libraries.runs) {
    const std::vector<const LibraryFact*> ranks = parts_in(run, "RUNNING");
    if (ranks.empty()) continue;
    if (!std::ranges::all_of(ranks, [&](const LibraryFact* rank) {
          return is_stuck_rank(snapshot, *rank, worker_of(workers, *rank));
        }))
      continue;
    const WorkerView& first = *worker_of(workers, *ranks[0]);
    Finding& finding = findings.emplace_back(
        Finding{.summary = fmt::format("{} is stalled: no rank does any work, and rank {} is {}.",
                                       mention(run), ranks[0]->integer("rank"),
                                       describe_thread(*first.thread(), first.stack->taken_ms)),
                .evidence = {describe_status(snapshot, run)},
                .remedy = fmt::format("Free what they wait for. {} shows every rank.",
                                      command_for("stack", run))});
    add_thing(finding, run);
    add_work(finding, &first);
    for (const LibraryFact* rank : ranks) add_thing(finding, *rank);
  }
  return findings;
}

}  // namespace rayscope
