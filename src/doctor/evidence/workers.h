#pragma once

#include "doctor/finding.h"

namespace rayscope {

// Standing still for less than this is normal.
inline constexpr std::int64_t kStandsStillMs = 20'000;
// A call that has run for less than this is not looked into.
inline constexpr std::int64_t kLongCallMs = 8000;

// One live worker, driver or daemon, with all that the snapshot knows of it. Any part may be null.
struct WorkerView {
  ProcessKey key;
  const ProcessFact* process = nullptr;
  const ProcessStack* stack = nullptr;
  const ActorFact* actor = nullptr;
  std::vector<const ProcessFact*> children;
  std::vector<const TaskFact*> running;  // oldest first
  std::vector<const TaskFact*> queued;   // each stands for `count` calls

  std::string job_id() const;
  // Its class, or the name of its task or program. Workers that do the same work share it.
  std::string label() const;
  // Its job and label, without the name of a task, because the next task may have another.
  std::string lasting_identity() const;
  // What Ray has set aside for it.
  double request(const std::string& resource) const;
  std::int64_t queued_calls() const;
  // Whether it and its children were measured to use next to no CPU time and I/O.
  bool is_quiet() const;
  // Whether a thread in the user's code, or a child, was measured to use some.
  bool does_work() const;
  std::vector<const ProcessFact*> with_children() const;
  // Adds up a figure over it and its children.
  std::int64_t total(std::int64_t ProcessFact::* figure) const;
  // The oldest running call, if it has run long enough to be looked into.
  const TaskFact* long_call(const Snapshot& snapshot) const;
  // The thread that runs its oldest call, or else does its work. Null if none is in the user's
  // code.
  const ThreadStack* thread() const;
  // The running call that this thread is in; null if it is in none.
  const TaskFact* call_on(const ThreadStack& thread) const;
  // For how long the thread was seen at its present frames, within one call.
  std::int64_t same_for_ms(const ThreadStack& thread) const;
  // The part of that time in which it did no work.
  std::int64_t still_for_ms(const ThreadStack& thread) const;
};

using WorkerViews = std::map<ProcessKey, WorkerView>;

// The views point into the snapshot.
WorkerViews view_workers(const Snapshot& snapshot);
// The same, made only once for all rules. The snapshot must be complete.
const WorkerViews& workers_in(const Snapshot& snapshot);
const WorkerView* worker_of(const WorkerViews& workers, const ActorFact& actor);
const WorkerView* worker_of(const WorkerViews& workers, const TaskFact& task);

// The workers that run the same code and so should behave alike: the actors of one class, or the
// running tasks of one name, in one job and placement group. Each group has at least two.
std::vector<std::vector<const WorkerView*>> peer_groups(const WorkerViews& workers);

// For how long the thread has not woken at all.
std::int64_t parked_for_ms(const ProcessStack& stack, const ThreadStack& thread);

// "actor Trainer 'rank-0' (09ab1795)", "task f (1234abcd)" or "the driver of job 01000000".
std::string mention(const WorkerView& worker);
// The same, or for a child "pid 12 (ffmpeg), a child of …".
std::string mention(const WorkerView& worker, const ProcessFact& process);
// Adds its actor, oldest call, job or process as subjects.
void add_worker(Finding& finding, const WorkerView& worker);
void add_stack(Finding& finding, std::string_view owner, const ThreadStack& thread);
// The words with which `rayscope stack` finds it.
std::string stack_command(const WorkerView& worker);

}  // namespace rayscope
