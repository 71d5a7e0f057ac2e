// A thread that waits for a lock can go on only if another thread releases it. This finds the waits
// for which no such thread is left, inside one process and, for file locks, across processes.

#include <ranges>

#include "base/text.h"
#include "doctor/evidence/activity.h"
#include "doctor/rules.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

using Threads = std::vector<const ThreadStack*>;

constexpr const char* kLockRemedy =
    "Take locks in one order everywhere, and never one that the thread already holds. Only ending "
    "the process frees it.";

bool is_locked_out(const ProcessStack& stack, const ThreadStack& thread,
                   ThreadWait wait = ThreadWait::Lock) {
  return thread.wait == wait && parked_for_ms(stack, thread) >= kStandsStillMs;
}

// As opposed to an event, a queue, a future or a join, which are built on locks.
bool acquires_a_lock(const ThreadStack& thread) {
  return !thread.frames.empty() && thread.frames[0].file != "threading.py" &&
         !takes_next_job(thread);
}

bool awaits_a_future(const ThreadStack* thread) {
  return std::ranges::count(thread->frames, "concurrent/futures/_base.py", &StackFrame::file) > 0;
}

// Ray's own threads, and pool threads with nothing to do, release nothing of the user's.
bool is_bystander(const ThreadStack& thread) {
  const auto has = [&](FrameOrigin origin) {
    return std::ranges::count(thread.frames, origin, &StackFrame::origin) > 0;
  };
  return !has(FrameOrigin::User) && !has(FrameOrigin::Library) &&
         (has(FrameOrigin::Ray) || thread.frames.empty() || takes_next_job(thread));
}

struct Circumstances {
  bool may_get_calls = false;   // a new call could release a lock that an earlier one took
  bool is_depended_on = false;  // so even a wait that looks like one for input does harm
};

// Returns the threads that can never go on.
Threads hopeless_threads(const ProcessStack& stack, const Circumstances& circumstances) {
  Threads locked_out;
  Threads others;
  for (const ThreadStack& thread : stack.threads) {
    if (is_bystander(thread)) continue;
    (place_of(thread) != nullptr && is_locked_out(stack, thread) ? locked_out : others)
        .push_back(&thread);
  }
  std::set<std::string> locks;
  std::set<std::string> spots;
  for (const ThreadStack* thread : locked_out) {
    if (!acquires_a_lock(*thread)) continue;
    spots.insert(spot_of(*thread));
    if (!thread->wait_object.empty()) locks.insert(thread->wait_object);
  }
  const auto is_users = [](const ThreadStack* thread) { return place_of(*thread) != nullptr; };
  // A thread that keeps waking from a sleep, such as a heartbeat, is not what holds two locks.
  const auto may_hold_them = [&](const ThreadStack* thread) {
    const bool ticks = (thread->wait == ThreadWait::Sleep || thread->wait == ThreadWait::Signal) &&
                       thread->quiet_since_ms != 0 && blocking_ray_call(*thread).empty() &&
                       parked_for_ms(stack, *thread) < kStandsStillMs;
    return is_users(thread) && !ticks;
  };
  // Nor is a single sleeper, such as a main thread that only keeps the process alive.
  const auto sleeps = [](const ThreadStack* thread) {
    return thread->wait == ThreadWait::Sleep && !thread->is_working;
  };
  const auto holder = std::ranges::find_if(others, may_hold_them);
  const bool has_cycle =
      locks.size() > 1 && (holder == others.end() ||
                           (sleeps(*holder) && std::ranges::count_if(others, may_hold_them) == 1));
  const bool has_no_releaser = !spots.empty() && std::ranges::none_of(others, is_users) &&
                               (!circumstances.may_get_calls || spots.size() > 1);
  const bool has_no_waker =
      !locked_out.empty() && others.empty() && !circumstances.may_get_calls &&
      (circumstances.is_depended_on ||
       (locked_out.size() > 1 && std::ranges::all_of(locked_out, awaits_a_future)));
  if (!has_cycle && !has_no_releaser && !has_no_waker) return {};
  std::ranges::stable_partition(locked_out,
                                [](const ThreadStack* thread) { return acquires_a_lock(*thread); });
  return locked_out;
}

Finding describe_locks(const WorkerView& worker, const std::string& who, const ProcessStack& stack,
                       const Threads& threads) {
  const ThreadStack& first = *threads[0];
  const auto at_locks =
      std::ranges::count_if(threads, [](const ThreadStack* one) { return acquires_a_lock(*one); });
  const std::string place = place_of(first)->to_string();
  std::set<std::string> places;
  for (const ThreadStack* thread : threads | std::views::take(at_locks))
    places.insert(place_of(*thread)->to_string());
  Finding finding{
      .severity = Severity::Error,
      .summary = fmt::format(
          "{} can never go on: {}.", who,
          at_locks > 1
              ? fmt::format("{} threads wait for locks that none of them can release, in {}",
                            at_locks, join(places | std::views::take(3), " and "))
              : fmt::format("{} waits for {}", place,
                            at_locks == 1 ? "a lock that no thread is left to release"
                                          : "another thread, and none is left to wake it")),
      .remedy = at_locks > 0 ? kLockRemedy
                             : "Start what it waits for first, or let the actor take other calls "
                               "meanwhile with max_concurrency. Only ending the process frees it.",
      .identity = worker.job_id() + worker.label() + place};
  for (const ThreadStack* thread : threads | std::views::take(6)) {
    finding.evidence.push_back(fmt::format(
        "Thread {} is {}, and has not woken for {}.", quote(thread->name),
        describe_thread(*thread, stack.taken_ms), time_between(0, parked_for_ms(stack, *thread))));
    add_stack(finding, fmt::format("pid {}", stack.pid), *thread);
  }
  if (worker.queued_calls() > 0)
    finding.evidence.push_back(
        fmt::format("Queued behind it: {}.", count_of(worker.queued_calls(), "call")));
  add_worker(finding, worker);
  return finding;
}

std::optional<Finding> in_the_worker(const WorkerView& worker,
                                     const std::set<std::string_view>& parents) {
  const ThreadStack* thread = worker.thread();
  if (thread == nullptr || !worker.is_quiet() || worker.process->is_stopped) return std::nullopt;
  const TaskFact* call = worker.call_on(*thread);
  // The stack may be of a call that has since ended.
  if (runs_a_call(*thread) &&
      (worker.running.empty() || worker.running[0]->start_ms > worker.stack->taken_ms))
    return std::nullopt;
  // Ray's native code completes the future of a task's result, with no Python thread to show for
  // it.
  const bool awaits_tasks = call != nullptr && parents.contains(call->id);
  const bool is_driver = worker.process->kind == "DRIVER";
  const Threads threads = hopeless_threads(
      *worker.stack,
      {.may_get_calls = !is_driver && (!thread->is_main() || call == nullptr),
       .is_depended_on = call != nullptr && !awaits_tasks &&
                         (call->type == "ACTOR_CREATION_TASK" || worker.queued_calls() > 0)});
  if (threads.empty()) return std::nullopt;
  const bool is_constructor = call != nullptr && call->type == "ACTOR_CREATION_TASK";
  return describe_locks(worker, (is_constructor ? "the constructor of " : "") + mention(worker),
                        *worker.stack, threads);
}

// A child that was forked while another thread held a lock inherits it, held for ever.
std::optional<Finding> in_a_child(const Snapshot& snapshot, const WorkerView& worker) {
  for (const ProcessFact* child : worker.children) {
    const auto found = snapshot.stacks.find({child->node_id, child->pid});
    if (found == snapshot.stacks.end() || child->is_stopped) continue;
    if (const Threads threads = hopeless_threads(found->second, {}); !threads.empty()) {
      Finding finding = describe_locks(worker, mention(worker, *child), found->second, threads);
      finding.remedy =
          "A forked child inherits the locks that other threads held. Start children with spawn or "
          "forkserver.";
      return finding;
    }
  }
  return std::nullopt;
}

// The process whose file lock this one waits for, if it has no other thread that could release its
// own.
const WorkerView* file_lock_blocker(const WorkerViews& workers, const WorkerView& worker) {
  const ThreadStack* thread = worker.thread();
  if (thread == nullptr || !is_locked_out(*worker.stack, *thread, ThreadWait::FileLock) ||
      worker.same_for_ms(*thread) < kStandsStillMs)
    return nullptr;
  const bool has_free_thread =
      std::ranges::any_of(worker.stack->threads, [&](const ThreadStack& other) {
        return place_of(other) != nullptr &&
               !is_locked_out(*worker.stack, other, ThreadWait::FileLock) &&
               !is_locked_out(*worker.stack, other);
      });
  const auto holder = workers.find({worker.key.first, thread->holder_pid});
  return !has_free_thread && holder != workers.end() ? &holder->second : nullptr;
}

std::optional<Finding> across_file_locks(const WorkerViews& workers, const WorkerView& start) {
  std::vector<const WorkerView*> cycle = {&start};
  for (const WorkerView* next = file_lock_blocker(workers, start); next != &start;
       next = file_lock_blocker(workers, *next)) {
    // Only the member with the lowest pid reports the cycle.
    if (next == nullptr || next->key < start.key || std::ranges::count(cycle, next) > 0)
      return std::nullopt;
    cycle.push_back(next);
  }
  const ThreadStack& first = *start.thread();
  Finding finding{
      .severity = Severity::Error,
      .summary = fmt::format("{} can never go on: {} waits for a file lock on {} that {}.",
                             mention(start), place_of(first)->to_string(), first.wait_object,
                             cycle.size() == 1 ? "it holds itself"
                                               : fmt::format("{} holds, in a cycle of {} processes",
                                                             mention(*cycle[1]), cycle.size())),
      .remedy = kLockRemedy,
      .identity = start.job_id() + first.wait_object};
  for (const WorkerView* worker : cycle) {
    finding.evidence.push_back(
        fmt::format("Pid {}: {}", worker->key.second, describe_work(*worker, worker->thread())));
    add_stack(finding, mention(*worker), *worker->thread());
    add_worker(finding, *worker);
  }
  return finding;
}

}  // namespace

Findings lock_cycle(const Snapshot& snapshot) {
  Findings findings;
  if (snapshot.stacks.empty()) return findings;
  std::set<std::string_view> parents;
  for (const auto* tasks : {&snapshot.running, &snapshot.waiting}) {
    for (const TaskFact& task : *tasks) parents.insert(task.parent_id);
  }
  const WorkerViews& workers = workers_in(snapshot);
  for (const auto& [key, worker] : workers) {
    std::optional<Finding> finding = in_the_worker(worker, parents);
    if (!finding) finding = in_a_child(snapshot, worker);
    if (!finding) finding = across_file_locks(workers, worker);
    if (finding) add_or_merge(findings, *std::move(finding));
  }
  return findings;
}

}  // namespace rayscope
