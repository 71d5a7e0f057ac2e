#include "doctor/evidence/library_work.h"

#include <re2/re2.h>

#include <ranges>

#include "doctor/evidence/activity.h"

namespace rayscope {
namespace {

constexpr std::int64_t kSleepEndsSoonMs = 2 * 60'000;

bool is_measured_at_rest(const WorkerView* worker) {
  return worker != nullptr && worker->stack != nullptr && worker->stack->is_measured &&
         worker->is_quiet() && !worker->does_work();
}

}  // namespace

const LibraryFact* thing_of(const Snapshot& snapshot, const ActorFact& actor) {
  std::vector<const std::vector<LibraryFact>*> lists = {&snapshot.libraries.trials};
  for (const LibraryFact* deployment : deployments_in(snapshot))
    lists.push_back(&deployment->parts);
  for (const LibraryFact& run : snapshot.libraries.runs) lists.push_back(&run.parts);
  for (const auto* things : lists) {
    for (const LibraryFact& thing : *things | std::views::reverse) {
      if (thing.text("actor_id") == actor.id) return &thing;
    }
  }
  return nullptr;
}

const WorkerView* worker_of(const WorkerViews& workers, const LibraryFact& thing) {
  const auto found = workers.find({thing.text("node_id"), thing.integer("pid")});
  return thing.is_live() && found != workers.end() ? &found->second : nullptr;
}

bool wakes_soon(const ProcessStack& stack, const ThreadStack& thread) {
  return thread.wait == ThreadWait::Sleep && thread.wakes_at_ms != 0 &&
         thread.wakes_at_ms <= stack.taken_ms + kSleepEndsSoonMs;
}

const ThreadStack* hung_thread(const WorkerView* worker) {
  const ThreadStack* thread = is_measured_at_rest(worker) ? worker->thread() : nullptr;
  return thread != nullptr && parked_for_ms(*worker->stack, *thread) >= kStandsStillMs &&
                 !wakes_soon(*worker->stack, *thread) && blocking_ray_call(*thread).empty()
             ? thread
             : nullptr;
}

bool stands_still(const WorkerView* worker) {
  if (!is_measured_at_rest(worker)) return false;
  const ThreadStack* thread = worker->thread();
  // A loop that polls also wakes soon, and again and again.
  return thread == nullptr || !wakes_soon(*worker->stack, *thread) ||
         (thread->wakes_at_ms < worker->stack->taken_ms + kLongCallMs &&
          parked_for_ms(*worker->stack, *thread) < kLongCallMs &&
          worker->stack->taken_ms - thread->same_since_ms >= kStandsStillMs);
}

bool saves_a_checkpoint(const ThreadStack& thread) {
  static const RE2 kSaves("(?i)checkpoint|ckpt|upload|(^|[._])save");
  // The training function itself and Ray's wrappers around it may be named for saving too.
  const auto entry = std::ranges::find(thread.frames.rbegin(), thread.frames.rend(),
                                       entry_of(thread), &StackFrame::function);
  return entry != thread.frames.rend() &&
         std::any_of(std::next(entry), thread.frames.rend(), [](const StackFrame& frame) {
           return RE2::PartialMatch(frame.function.substr(frame.function.rfind('>') + 1), kSaves) &&
                  // Every report passes through this one, to meet the other ranks.
                  !frame.function.ends_with("_sync_checkpoint_dir_name_across_ranks");
         });
}

bool waits_for_data(const WorkerView& worker) {
  const ThreadStack* thread = worker.thread();
  return thread != nullptr && !worker.does_work() &&
         std::any_of(thread->frames.data(), place_of(*thread),
                     [](const StackFrame& frame) { return frame.file.starts_with("ray/data/"); });
}

std::int64_t silent_for_ms(const Snapshot& snapshot, const LibraryFact& replica) {
  if (!replica.is_live() || !replica.has("busy_since_ms")) return 0;
  return snapshot.now_ms -
         std::max(replica.integer("busy_since_ms"), replica.integer("last_answer_ms"));
}

std::int64_t stalled_for_ms(const Snapshot& snapshot, const LibraryFact& dataset) {
  return dataset.is_live() && dataset.has("progress_ms")
             ? snapshot.now_ms - dataset.integer("progress_ms")
             : 0;
}

std::vector<const LibraryFact*> deployments_in(const Snapshot& snapshot) {
  std::vector<const LibraryFact*> deployments;
  for (const LibraryFact& application : snapshot.libraries.applications) {
    for (const LibraryFact& deployment : application.parts) {
      if (deployment.is_live()) deployments.push_back(&deployment);
    }
  }
  return deployments;
}

std::vector<const LibraryFact*> parts_in(const LibraryFact& thing, std::string_view state) {
  std::vector<const LibraryFact*> parts;
  for (const LibraryFact& part : thing.parts) {
    if (part.state() == state) parts.push_back(&part);
  }
  return parts;
}

void add_work(Finding& finding, const WorkerView* worker, const ThreadStack* thread) {
  if (thread == nullptr && worker != nullptr) thread = worker->thread();
  if (thread == nullptr) return;
  finding.evidence.push_back(describe_work(*worker, thread));
  add_stack(finding, mention(*worker), *thread);
}

}  // namespace rayscope
