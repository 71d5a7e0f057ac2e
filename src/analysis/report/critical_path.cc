#include "analysis/report/critical_path.h"

#include <ranges>

namespace rayscope {

void CriticalPath::add(const JobTask& task) {
  const Period whole = grid_.period();
  const auto add_part = [&](std::int64_t ready_ms, Period running) {
    running = {std::max(running.from, whole.from), std::min(running.to, whole.to)};
    if (running.length() < 0) return;
    const Task part{task.work, std::clamp(ready_ms, whole.from, running.from), task.run.position,
                    running};
    Task& last = last_to_end_[grid_.tick_at(running.to)];
    // Of two that end together, the one that was ready first explains more.
    if (std::pair(running.to, -part.ready_ms) > std::pair(last.running.to, -last.ready_ms))
      last = part;
  };
  // The path goes through a parent's children while it waits for them.
  task.for_each_working_period([&](Period period) {
    add_part(period.from == task.running.from ? task.ready.from : period.from, period);
  });
}

const CriticalPath::Task* CriticalPath::last_to_end_by(std::int64_t time_ms) const {
  for (std::size_t tick = grid_.tick_at(time_ms) + 1; tick-- > 0;) {
    const Task& task = last_to_end_[tick];
    // A task that took no time at all would be its own predecessor.
    if (task.running.to != 0 && task.running.to <= time_ms && task.ready_ms < time_ms) return &task;
  }
  return nullptr;
}

void CriticalPath::fill_in(JobReport& report) const {
  std::map<std::size_t, PathStep> steps;
  std::map<std::size_t, std::int64_t> first_ms;
  std::vector<const Task*> on_path;
  std::int64_t* gap_ms = &report.after_path_ms;
  std::int64_t time_ms = grid_.period().to;
  while (const Task* task = last_to_end_by(time_ms)) {
    PathStep& step = steps[task->work];
    step.work = task->work;
    ++step.tasks;
    on_path.push_back(task);
    // Only one task is known for each tick, so a gap that short may hide others like it.
    const std::int64_t gap = time_ms - task->running.to;
    (gap < 2 * (grid_.tick_ms() - 1) ? step.ran_ms : *gap_ms) += gap;
    step.ran_ms += task->running.length();
    step.waited_ms += task->running.from - task->ready_ms;
    first_ms[task->work] = time_ms = task->ready_ms;
    gap_ms = &step.before_ms;
  }
  *gap_ms += time_ms - grid_.period().from;
  std::ranges::copy(steps | std::views::values, std::back_inserter(report.critical_path));
  std::ranges::sort(report.critical_path, {},
                    [&](const PathStep& step) { return first_ms[step.work]; });

  constexpr std::size_t kMostListed = 1000;
  std::ranges::stable_sort(on_path, std::greater(),
                           [](const Task* task) { return task->running.to - task->ready_ms; });
  for (const Task* task : on_path | std::views::take(kMostListed))
    report.path_tasks.push_back({task->work, task->position, task->ready_ms, task->running});
  std::ranges::sort(report.path_tasks, {}, &PathTask::ready_ms);
}

}  // namespace rayscope
