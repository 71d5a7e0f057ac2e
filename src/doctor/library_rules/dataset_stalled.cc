// A dataset also pauses for a slow consumer or a slow task, so no progress is not enough. One of
// its tasks must be seen to be stuck in the user's code.

#include <ranges>

#include "doctor/evidence/library_text.h"
#include "doctor/evidence/library_work.h"
#include "doctor/rules.h"

namespace rayscope {
namespace {

constexpr std::int64_t kTasksForATypicalTime = 3;
constexpr std::int64_t kOverdueTaskMs = 40'000;

bool is_stuck_task(const Snapshot& snapshot, const LibraryFact& stage, const WorkerView& worker) {
  if (hung_thread(&worker) != nullptr) return true;
  const ThreadStack* thread = worker.thread();
  const std::int64_t limit_ms = std::max(kOverdueTaskMs, 20 * stage.integer("task_time_ms"));
  return thread != nullptr && stage.integer("finished_tasks") >= kTasksForATypicalTime &&
         worker.running[0]->type != "ACTOR_CREATION_TASK" &&
         worker.running[0]->start_ms < snapshot.tasks_as_of_ms - limit_ms;
}

std::optional<Finding> judge_stage(const Snapshot& snapshot, const WorkerViews& workers,
                                   const LibraryFact& dataset, const LibraryFact& stage) {
  const Subject subject = subject_of(stage);
  std::vector<const WorkerView*> stuck;
  for (const auto& [key, worker] : workers) {
    if (!worker.running.empty() &&
        std::ranges::count(worker.running[0]->role.subjects, subject) > 0 &&
        is_stuck_task(snapshot, stage, worker))
      stuck.push_back(&worker);
  }
  if (stuck.empty()) return std::nullopt;
  const WorkerView& first = *stuck[0];
  Finding finding{
      .severity = hung_thread(&first) != nullptr ? Severity::Error : Severity::Warning,
      .summary = fmt::format("{} is stalled: {} is stuck {}.", mention(dataset), mention(stage),
                             describe_thread(*first.thread(), first.stack->taken_ms)),
      .evidence = {fmt::format("It has made no progress for {}. Stuck: {}, the first for {}.",
                               time_between(0, stalled_for_ms(snapshot, dataset)),
                               count_of(std::ssize(stuck), "task"),
                               time_between(first.running[0]->start_ms, snapshot.tasks_as_of_ms)),
                   describe_status(snapshot, stage)},
      .remedy = fmt::format(
          "Free what that code waits for, or give it a timeout. {} shows all its workers.",
          command_for("stack", stage))};
  add_thing(finding, dataset);
  add_thing(finding, stage);
  add_stack(finding, mention(first), *first.thread());
  for (const WorkerView* worker : stuck) add_worker(finding, *worker);
  return finding;
}

}  // namespace

Findings dataset_stalled(const Snapshot& snapshot) {
  Findings findings;
  const WorkerViews& workers = workers_in(snapshot);
  for (const LibraryFact& dataset : snapshot.libraries.datasets) {
    if (stalled_for_ms(snapshot, dataset) < kNoProgressMs) continue;
    for (const LibraryFact& stage : dataset.parts) {
      if (auto finding = judge_stage(snapshot, workers, dataset, stage))
        findings.push_back(*std::move(finding));
    }
  }
  return findings;
}

}  // namespace rayscope
