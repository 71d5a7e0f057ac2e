#pragma once

#include <functional>
#include <map>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/result.h"
#include "processes/thread_probe.h"

namespace rayscope {

// Fails if the process has ended, or if its pid has gone to a later one. Returns its start ticks.
Result<std::int64_t> check_is_same_process(const HostRoots& roots, const StackRequest& request);

// Takes the stacks of a node's processes, and compares each look at a thread with the one before,
// which shows whether it stands still. py-spy runs only if a thread may have moved, and within a
// budget. Safe to use from any thread.
class StackTracker {
 public:
  // Runs py-spy. An error says in one line why it cannot.
  using Dump = std::function<Result<std::vector<ThreadStack>>(const StackRequest&, Deadline)>;

  // A dump takes about 10 ms of CPU time, so in the long run these use under 0.5% of a core.
  static constexpr double kDumpsPerSecond = 0.4;
  static constexpr double kDumpsInABurst = 400;

  StackTracker(HostRoots roots, Dump dump) : roots_(std::move(roots)), dump_(std::move(dump)) {}

  // Gives one stack for each request. Earlier requests are served first.
  std::vector<ProcessStack> look(const std::vector<StackRequest>& requests, Deadline deadline);
  // The CPU time of the thread that collects a worker's garbage for Ray. Only a recent look at the
  // process tells which thread that is.
  std::optional<double> collector_cpu_seconds(int pid, std::int64_t start_ticks);

 private:
  struct Probes {
    ThreadProbe latest;
    ThreadProbe baseline;  // far enough back that the kernel's coarse CPU times give a rate
  };
  struct Look {
    std::int64_t start_ticks = 0;
    int threads = 0;
    ProcessStack stack;
    std::map<std::int64_t, Probes> probes;  // by thread id
  };

  ProcessStack look_at(const StackRequest& request, Deadline deadline);
  bool probe_unmoved(const Look& before, Look& now) const;
  bool take_from_budget(StackRequest::Priority priority);
  void compare(const Look& before, Look& now) const;

  const HostRoots roots_;
  const Dump dump_;
  Mutex mutex_;
  std::map<std::int64_t, Look> looks_ ABSL_GUARDED_BY(mutex_);  // by pid
  double budget_ ABSL_GUARDED_BY(mutex_) = kDumpsInABurst;
  Clock::time_point budgeted_at_ ABSL_GUARDED_BY(mutex_) = Clock::now();
};

}  // namespace rayscope
