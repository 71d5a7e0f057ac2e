#include "processes/stack_tracker.h"

#include "base/counters.h"
#include "base/parallel.h"
#include "base/system.h"
#include "metrics/host/processes.h"
#include "model/stack_reading.h"
#include "processes/node_processes.h"

namespace rayscope {
namespace {

constexpr std::size_t kDumpsAtOnce = 4;
constexpr std::int64_t kLookKeptMs = 5 * 60'000;
constexpr std::int64_t kFailureKeptMs = 30'000;
constexpr std::int64_t kStartSlackMs = 2000;
constexpr std::int64_t kShortestRateMs = 3000;
// A thread that polls, or prints a line now and then, stays under these.
constexpr double kWorkingCores = 0.005;
constexpr double kWorkingBytesPerSecond = 4096;
// A thread that wants the GIL wakes every 5 ms, and makes its holder hand it over if it can.
constexpr double kWakesOfGilWaiter = 15;
constexpr double kWaitsOfGilKeeper = 2;

Counter stack_dumps("stack_dumps", "Stacks that py-spy took for the doctor or a user.");
Counter stack_time("stack_cpu_microseconds",
                   "CPU time spent on looking at threads, without that of py-spy.");
Counter stacks_over_budget("stacks_over_budget",
                           "Stacks that the doctor wanted, and the node's budget did not allow.");

// `since_ms` is the earlier look's. The condition was seen to hold from `from_ms` until now.
std::int64_t held_since(bool holds, std::int64_t since_ms, std::int64_t from_ms) {
  return !holds ? 0 : (since_ms != 0 ? since_ms : from_ms);
}

void measure_rates(const ThreadProbe& from, const ThreadProbe& to, ThreadStack& thread) {
  const double seconds = static_cast<double>(to.time_ms - from.time_ms) / 1000;
  const double waits_per_second = (to.waits - from.waits) / seconds;
  const double tick = 1.5 / clock_ticks_per_second();
  thread.is_working = to.cpu_seconds - from.cpu_seconds > tick + kWorkingCores * seconds ||
                      to.io_bytes - from.io_bytes > kWorkingBytesPerSecond * seconds;
  thread.wants_gil = !thread.holds_gil && waits_per_second > kWakesOfGilWaiter &&
                     (thread.wait == ThreadWait::Signal || thread.wait == ThreadWait::None);
  thread.quiet_since_ms = held_since(!thread.is_working, thread.quiet_since_ms, from.time_ms);
  if (thread.holds_gil && waits_per_second > kWaitsOfGilKeeper) thread.gil_since_ms = to.time_ms;
}

}  // namespace

Result<std::int64_t> check_is_same_process(const HostRoots& roots, const StackRequest& request) {
  const auto stat = read_task_stat(fmt::format("{}/{}/", roots.proc, request.pid));
  if (!stat) return Error{ErrorKind::NotFound, std::string(kProcessEnded)};
  if (request.started_by_ms > 0 &&
      start_time_ms(stat->start_ticks) - kStartSlackMs > request.started_by_ms)
    return fail(ErrorKind::NotFound, "{}, and another now has its pid", kProcessEnded);
  return stat->start_ticks;
}

std::vector<ProcessStack> StackTracker::look(const std::vector<StackRequest>& requests,
                                             Deadline deadline) {
  std::vector<ProcessStack> stacks(requests.size());
  std::atomic<std::size_t> next = 0;
  in_parallel(std::min(kDumpsAtOnce, requests.size()), [&](std::size_t) {
    const Clock::duration cpu_before = thread_cpu_time();
    for (std::size_t i = next++; i < requests.size(); i = next++)
      stacks[i] = look_at(requests[i], deadline);
    stack_time.add((thread_cpu_time() - cpu_before) / 1us);
  });
  const MutexLock lock(mutex_);
  std::erase_if(looks_, [oldest_ms = unix_ms() - kLookKeptMs](const auto& entry) {
    return entry.second.stack.taken_ms < oldest_ms;
  });
  return stacks;
}

std::optional<double> StackTracker::collector_cpu_seconds(int pid, std::int64_t start_ticks) {
  std::int64_t thread_id = 0;
  {
    const MutexLock lock(mutex_);
    const auto look = looks_.find(pid);
    if (look == looks_.end() || look->second.start_ticks != start_ticks) return std::nullopt;
    const std::vector<ThreadStack>& threads = look->second.stack.threads;
    const auto collector = std::ranges::find_if(threads, collects_garbage_for_ray);
    if (collector == threads.end()) return std::nullopt;
    thread_id = collector->id;
  }
  const auto stat = read_task_stat(fmt::format("{}/{}/task/{}/", roots_.proc, pid, thread_id));
  return stat ? std::optional(stat->cpu_seconds()) : std::nullopt;
}

bool StackTracker::take_from_budget(StackRequest::Priority priority) {
  if (priority == StackRequest::Priority::Asked) return true;
  const MutexLock lock(mutex_);
  const std::chrono::duration<double> passed =
      Clock::now() - std::exchange(budgeted_at_, Clock::now());
  budget_ = std::min(kDumpsInABurst, budget_ + passed.count() * kDumpsPerSecond);
  const bool has_room =
      budget_ >= (priority == StackRequest::Priority::Urgent ? 1 : kDumpsInABurst / 2);
  has_room ? (void)--budget_ : stacks_over_budget.add();
  return has_room;
}

// A thread that has not woken has the same frames. So has one of Ray's, such as an idle worker's
// main thread, that woke and is back in the same system call.
bool StackTracker::probe_unmoved(const Look& before, Look& now) const {
  if (before.stack.threads.empty() || before.threads != now.threads) return false;
  for (const ThreadStack& thread : before.stack.threads) {
    // A call began between the dump and the probe, so the frames are not those of the system call.
    if (is_idle_main_loop(thread) && thread.wait != ThreadWait::Input) return false;
    const auto earlier = before.probes.find(thread.id);
    const auto probe = probe_thread(roots_, static_cast<int>(now.stack.pid), thread.id);
    if (earlier == before.probes.end() || !probe || probe->call_site.empty() ||
        probe->call_site != earlier->second.latest.call_site ||
        (place_of(thread) != nullptr && probe->waits != earlier->second.latest.waits))
      return false;
    now.probes[thread.id].latest = *probe;
  }
  return true;
}

void StackTracker::compare(const Look& before, Look& now) const {
  for (ThreadStack& thread : now.stack.threads) {
    const auto old = std::ranges::find(before.stack.threads, thread.id, &ThreadStack::id);
    const ThreadStack earlier = old != before.stack.threads.end() ? *old : ThreadStack();
    const std::int64_t now_ms = now.stack.taken_ms;
    const bool is_same = earlier.id != 0 && earlier.frames == thread.frames;
    thread.same_since_ms = is_same ? earlier.same_since_ms : now_ms;
    thread.entered_ms =
        earlier.id != 0 && entry_of(earlier) == entry_of(thread) ? earlier.entered_ms : now_ms;
    if (!now.probes.contains(thread.id)) continue;
    Probes& probes = now.probes[thread.id];
    identify_wait(roots_, static_cast<int>(now.stack.pid), probes.latest, thread);
    const auto found = before.probes.find(thread.id);
    const Probes previous =
        found != before.probes.end() ? found->second : Probes{probes.latest, probes.latest};
    const bool has_slept_on =
        probes.latest.waits == previous.latest.waits && (is_same || earlier.id == 0);
    thread.parked_since_ms = held_since(thread.wait != ThreadWait::None,
                                        has_slept_on ? earlier.parked_since_ms : 0, now_ms);
    thread.gil_since_ms = held_since(thread.holds_gil, is_same ? earlier.gil_since_ms : 0, now_ms);
    thread.quiet_since_ms = earlier.quiet_since_ms;
    thread.is_working = earlier.is_working;
    thread.wants_gil = earlier.wants_gil && is_same;
    const bool has_rates = probes.latest.time_ms - previous.baseline.time_ms >= kShortestRateMs;
    if (has_rates) measure_rates(previous.baseline, probes.latest, thread);
    probes.baseline = has_rates ? probes.latest : previous.baseline;
  }
  // Threads also wake that often when they poll, which they may do while nobody keeps the GIL.
  if (std::ranges::none_of(now.stack.threads, &ThreadStack::holds_gil)) {
    for (ThreadStack& thread : now.stack.threads) thread.wants_gil = false;
  }
}

ProcessStack StackTracker::look_at(const StackRequest& request, Deadline deadline) {
  Look now{.stack = {.pid = request.pid, .taken_ms = unix_ms(), .is_measured = true}};
  const auto failed = [&](std::string problem) {
    return ProcessStack{"", request.pid, now.stack.taken_ms, true, std::move(problem)};
  };
  const Result<std::int64_t> started = check_is_same_process(roots_, request);
  if (!started) return failed(started.error().message);
  now.start_ticks = *started;
  Look before;
  if (const MutexLock lock(mutex_);
      looks_.contains(request.pid) && looks_[request.pid].start_ticks == *started)
    before = looks_[request.pid];
  const bool is_asked = request.priority == StackRequest::Priority::Asked;
  const std::int64_t max_age_ms =
      std::max(request.max_age_ms, before.stack.problem.empty() || is_asked ? 0 : kFailureKeptMs);
  if (now.stack.taken_ms - before.stack.taken_ms < max_age_ms) return before.stack;

  const std::string folder = fmt::format("{}/{}/", roots_.proc, request.pid);
  now.threads = read_task_stat(folder).value_or(TaskStat()).threads;
  if (!is_asked && probe_unmoved(before, now)) {
    now.stack.threads = before.stack.threads;
  } else if (Clock::now() >= deadline) {
    return failed("the timeout came before its turn");
  } else if (!take_from_budget(request.priority)) {
    return before.stack.taken_ms != 0 ? before.stack
                                      : failed("its node's budget for stacks is used up");
  } else {
    stack_dumps.add();
    Result<std::vector<ThreadStack>> dump = dump_(request, deadline);
    if (const auto still = check_is_same_process(roots_, request); !still || *still != *started)
      return failed(fmt::format("{}, while it was being read", kProcessEnded));
    // One torn read should not erase what the earlier looks have shown.
    if (!dump && !before.stack.threads.empty()) return failed(dump.error().message);
    if (!dump) now.stack.problem = dump.error().message;
    if (dump) now.stack.threads = *std::move(dump);
    now.probes.clear();
    for (const ThreadStack& thread : now.stack.threads) {
      if (auto probe = probe_thread(roots_, static_cast<int>(request.pid), thread.id))
        now.probes[thread.id].latest = *std::move(probe);
    }
  }
  compare(before, now);
  const MutexLock lock(mutex_);
  Look& kept = looks_[request.pid];
  if (kept.stack.taken_ms <= now.stack.taken_ms || kept.start_ticks != now.start_ticks) kept = now;
  return now.stack;
}

}  // namespace rayscope
