#include "doctor/evidence/activity.h"

#include <re2/re2.h>

#include "base/units.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

// Ray's own threads use about 1% of a core in an idle worker.
constexpr std::int64_t kIdleCpuPercent = 1;
// More than a worker has after it has imported a framework such as PyTorch.
constexpr std::int64_t kLargeHeap = 400 << 20;
constexpr std::int64_t kIdleWorkerMs = 15'000;

}  // namespace

Activity activity_between_calls(const WorkerView* worker) {
  if (worker == nullptr || worker->process == nullptr) return Activity::Unmeasured;
  const std::optional<std::int64_t> cpu_percent = worker->process->cpu_percent;
  const bool has_rates = worker->process->quiet_since_ms != 0 ||
                         worker->process->sampled_ms - worker->process->start_ms > 3000;
  if (!cpu_percent || !has_rates) return Activity::Unsettled;
  if (!worker->is_quiet()) return Activity::Busy;
  if (worker->stack == nullptr)
    return *cpu_percent <= kIdleCpuPercent ? Activity::Idle : Activity::Unmeasured;
  const std::vector<ThreadStack>& threads = worker->stack->threads;
  if (std::ranges::any_of(threads, [](const ThreadStack& one) {
        return one.is_working && !is_idle_main_loop(one) && !collects_garbage_for_ray(one);
      }))
    return Activity::Busy;
  const bool are_threads_measured = std::ranges::any_of(
      threads, [](const ThreadStack& one) { return one.is_working || one.quiet_since_ms != 0; });
  if (worker->thread() != nullptr)
    return are_threads_measured || !worker->stack->is_measured ? Activity::Waiting
                                                               : Activity::Unsettled;
  if (are_threads_measured || *cpu_percent <= kIdleCpuPercent) return Activity::Idle;
  return worker->stack->is_measured ? Activity::Unsettled : Activity::Unmeasured;
}

bool was_idle_at_every_look(const WorkerView& worker, std::int64_t for_ms) {
  const ProcessStack* stack = worker.stack;
  return stack != nullptr && std::ranges::any_of(stack->threads, [&](const ThreadStack& thread) {
           return is_idle_main_loop(thread) &&
                  (!stack->is_measured || stack->taken_ms - thread.same_since_ms >= for_ms);
         });
}

std::string describe_work(const WorkerView& worker, const ThreadStack* thread) {
  if (thread == nullptr) return "";
  const std::int64_t still_ms = worker.is_quiet() ? worker.still_for_ms(*thread) : 0;
  const bool is_parked = parked_for_ms(*worker.stack, *thread) >= still_ms;
  const bool is_stopped = worker.process != nullptr && worker.process->is_stopped;
  return fmt::format("It is {}{}{}.", is_stopped ? "stopped by a signal or a debugger, " : "",
                     describe_thread(*thread, worker.stack->taken_ms),
                     still_ms >= 1000
                         ? fmt::format(", and has {} for at least {}",
                                       is_parked ? "stood still" : "used next to no CPU time",
                                       time_between(0, still_ms))
                         : "");
}

std::string describe_figures(const WorkerView& worker) {
  if (worker.process == nullptr || !worker.process->cpu_percent) return "";
  std::int64_t cpu_percent = *worker.process->cpu_percent;
  for (const ProcessFact* child : worker.children) cpu_percent += child->cpu_percent.value_or(0);
  const std::int64_t children = std::ssize(worker.children);
  return fmt::format(
      "Pid {}{} uses {}% CPU and {} of memory.", worker.process->pid,
      children > 0 ? fmt::format(", with {} of its own,", count_of(children, "subprocess")) : "",
      cpu_percent, format_size(static_cast<double>(worker.total(&ProcessFact::memory))));
}

const ThreadStack* gil_keeper(const WorkerView& worker) {
  if (worker.stack == nullptr || (worker.process != nullptr && worker.process->is_stopped))
    return nullptr;
  const auto keeper = std::ranges::find_if(worker.stack->threads, [&](const ThreadStack& thread) {
    return thread.gil_since_ms != 0 && !thread.frames.empty() &&
           std::min(worker.stack->taken_ms - thread.gil_since_ms, worker.same_for_ms(thread)) >=
               kStandsStillMs;
  });
  return keeper != worker.stack->threads.end() ? &*keeper : nullptr;
}

bool is_gil_wanted(const WorkerView& worker) {
  return worker.stack != nullptr &&
         std::ranges::any_of(worker.stack->threads, &ThreadStack::wants_gil);
}

bool may_starve_its_calls(const WorkerView& worker) {
  return gil_keeper(worker) != nullptr ||
         (worker.stack != nullptr &&
          std::ranges::any_of(worker.stack->threads, [](const ThreadStack& thread) {
            return runs_event_loop(thread) && place_of(thread) != nullptr;
          }));
}

bool has_idle_heap(const WorkerView& worker) {
  const ProcessFact* process = worker.process;
  return process != nullptr && process->kind == "WORKER" && process->name == "IDLE" &&
         worker.actor == nullptr && worker.running.empty() && process->memory >= kLargeHeap &&
         !process->memory_includes_objects && process->quiet_for_ms() >= kIdleWorkerMs;
}

bool grows_or_runs_out(const ProcessFact& process) {
  return process.memory_rise.per_second > 0 || process.thread_rise.per_second > 0 ||
         process.open_file_rise.per_second > 0 ||
         (process.open_files_limit > 0 && process.open_files * 10 >= process.open_files_limit * 9);
}

bool is_loading(const WorkerView& worker) {
  static const RE2 kLoad("(?i)(^|[._])(load|preload|warm_?up)");
  return std::ranges::any_of(worker.running, [](const TaskFact* call) {
    return call->type == "ACTOR_CREATION_TASK" ||
           RE2::PartialMatch(call->function.substr(call->function.rfind('.') + 1), kLoad);
  });
}

}  // namespace rayscope
