#include "analysis/worker_lanes.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostDrawnSingly = 3000;
constexpr std::size_t kMaxLanes = 200;

// Calls `visit` with each attempt that ran or ended in the period, and the time in which it ran.
template <typename Visit>
void scan_period(StateView& view, const Selection& tasks, Period period, const Visit& visit) {
  for (const Selection& part : attempts_in(tasks, period)) {
    view.scan_runs(part, [&](const TaskRun& run) {
      const std::int64_t end = run.steps.ended != 0 ? run.steps.ended : view.now_ms();
      const std::int64_t start = run.steps.started != 0 ? run.steps.started : end;
      const Period time{start, std::max(start, end)};
      if (time.to >= period.from) visit(run, time);
    });
  }
}

struct WorkerCount {
  TextId node = 0;
  std::int64_t tasks = 0;
};

struct LaneCounts {
  std::unordered_map<TextId, WorkerCount> by_worker;
  std::int64_t tasks = 0;
  std::int64_t without_start = 0;
  Period seen{kFarFuture, 0};
  std::vector<std::int64_t> positions;  // of the first few tasks
};

LaneCounts count_by_worker(StateView& view, const Selection& tasks, Period period) {
  LaneCounts counts;
  scan_period(view, tasks, period, [&](const TaskRun& run, Period time) {
    WorkerCount& worker = counts.by_worker[run.worker];
    if (run.worker != 0 && run.node != 0) worker.node = run.node;
    ++worker.tasks;
    if (run.steps.started == 0) ++counts.without_start;
    if (++counts.tasks <= kMostDrawnSingly) counts.positions.push_back(run.position);
    counts.seen = {std::min(counts.seen.from, time.from), std::max(counts.seen.to, time.to)};
  });
  if (counts.tasks == 0) counts.seen = {view.now_ms(), view.now_ms()};
  return counts;
}

void note_missing_starts(StateView& view, const Selection& tasks, const LaneCounts& counts,
                         Notes& notes) {
  const auto tasks_text = [](std::int64_t count) {
    return fmt::format("{} {}", format_count(count), count == 1 ? "task" : "tasks");
  };
  if (counts.without_start > 0) {
    notes.warnings.push_back(fmt::format(
        "Only the end is marked for {} with no reported start. A worker that dies or is stopped "
        "loses its last second of events, and a task may fail before it runs.",
        tasks_text(counts.without_start)));
  }
  Selection live = Selection(tasks).where("live", Operator::Equal, 1);
  std::int64_t waiting = view.count(live);
  waiting -= view.count(live.where("start_time_ms", Operator::LessOrEqual, kFarFuture));
  if (waiting > 0) {
    notes.warnings.push_back(
        fmt::format("Not drawn: {} with no start or end so far.", tasks_text(waiting)));
  }
}

// The lanes of the busiest workers, without their spans or buckets.
std::map<TextId, WorkerLane> busiest_lanes(StateView& view, const LaneCounts& counts,
                                           Notes& notes) {
  std::vector<std::pair<std::int64_t, TextId>> by_size;
  for (const auto& [worker, count] : counts.by_worker) by_size.emplace_back(-count.tasks, worker);
  std::ranges::sort(by_size);
  if (by_size.size() > kMaxLanes) {
    std::int64_t left_out = 0;
    for (const auto& [size, worker] : by_size | std::views::drop(kMaxLanes)) left_out -= size;
    notes.warnings.push_back(fmt::format(
        "Only the {} workers with the most tasks are shown, of {}, which leaves out {} of the "
        "tasks. Filter by node, job or name.",
        kMaxLanes, format_count(std::ssize(by_size)), format_count(left_out)));
    by_size.resize(kMaxLanes);
  }
  std::map<TextId, WorkerLane> lanes;
  for (const auto& [size, worker] : by_size) {
    const WorkerCount& count = counts.by_worker.at(worker);
    lanes[worker] = {view.text(worker), view.text(count.node), count.tasks};
  }
  return lanes;
}

void add_spans(StateView& view, std::vector<std::int64_t> positions,
               std::map<TextId, WorkerLane>& lanes) {
  std::map<std::string, WorkerLane*> by_id;
  for (auto& [worker, lane] : lanes) by_id[lane.worker_id] = &lane;
  std::ranges::sort(positions);
  for (const auto& [position, task] :
       view.at_positions({&spec_of(Resource::Tasks)},
                         {"worker_id", "task_id", "attempt_number", "name", "state",
                          "start_time_ms", "end_time_ms", "duration_ms"},
                         positions)) {
    const auto lane = by_id.find(task.text("worker_id"));
    if (lane == by_id.end()) continue;
    const std::int64_t start =
        task.integer(task.has("start_time_ms") ? "start_time_ms" : "end_time_ms");
    lane->second->spans.push_back({task.text("task_id"),
                                   task.integer("attempt_number"),
                                   task.text("name"),
                                   task.text("state"),
                                   {start, start + task.integer("duration_ms")}});
  }
}

// Sums the runs of one worker. A run changes the level only where it starts and ends, so a long one
// costs no more than a short one.
class BucketSums {
 public:
  BucketSums(Period period, std::int64_t count)
      : period_(period),
        per_ms_(static_cast<double>(count) / static_cast<double>(period.length())),
        level_changes_(count),
        parts_(count),
        buckets_{.ended = std::vector<std::int64_t>(count),
                 .failed = std::vector<std::int64_t>(count)} {}

  void add(Period time, bool has_failed) {
    change_level(time.from, 1);
    const std::size_t last = change_level(time.to, -1);
    if (time.to > period_.to) return;
    ++buckets_.ended[last];
    if (has_failed) ++buckets_.failed[last];
  }

  LaneBuckets take() {
    double level = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      level += level_changes_[i];
      buckets_.running.push_back(std::abs(std::round((level + parts_[i]) * 1000)) / 1000);
    }
    return std::move(buckets_);
  }

 private:
  // Returns the bucket of that time.
  std::size_t change_level(std::int64_t ms, double change) {
    const double at =
        static_cast<double>(std::clamp(ms, period_.from, period_.to) - period_.from) * per_ms_;
    const std::size_t bucket = std::min(static_cast<std::size_t>(at), parts_.size() - 1);
    level_changes_[bucket] += change;
    parts_[bucket] -= change * (at - static_cast<double>(bucket));
    return bucket;
  }

  Period period_;
  double per_ms_;
  std::vector<double> level_changes_;
  std::vector<double> parts_;
  LaneBuckets buckets_;
};

void add_buckets(StateView& view, const Selection& tasks, Period period, std::int64_t count,
                 std::map<TextId, WorkerLane>& lanes) {
  std::unordered_map<TextId, BucketSums> sums;
  for (const auto& [worker, lane] : lanes) sums.try_emplace(worker, period, count);
  scan_period(view, tasks, period, [&](const TaskRun& run, Period time) {
    if (const auto sum = sums.find(run.worker); sum != sums.end())
      sum->second.add(time, run.has_failed);
  });
  for (auto& [worker, sum] : sums) lanes[worker].buckets = sum.take();
}

}  // namespace

Result<Answer<WorkerLanes>> worker_lanes(StateService& state, const Selection& tasks,
                                         const LaneOptions& options, Deadline deadline) {
  Answer<WorkerLanes> answer;
  WorkerLanes& result = answer.content;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    view.note_retired_tasks(answer.notes);
    const LaneCounts counts = count_by_worker(view, tasks, options.period);
    note_missing_starts(view, tasks, counts, answer.notes);
    Period period = options.period;
    if (period.from == 0) period.from = std::min(counts.seen.from, period.to - 1);
    if (period.to == kFarFuture) period.to = std::max(counts.seen.to, period.from + 1);
    result = {.period = period,
              .tasks = counts.tasks,
              .workers = std::ssize(counts.by_worker) - (counts.by_worker.contains(0) ? 1 : 0),
              .is_aggregated = counts.tasks > kMostDrawnSingly};
    std::map<TextId, WorkerLane> lanes = busiest_lanes(view, counts, answer.notes);
    result.is_aggregated ? add_buckets(view, tasks, period, options.buckets, lanes)
                         : add_spans(view, counts.positions, lanes);
    for (auto& [worker, lane] : lanes) result.lanes.push_back(std::move(lane));
  }));
  std::ranges::sort(result.lanes, {}, [](const WorkerLane& lane) {
    return std::tuple(lane.worker_id.empty(), std::string_view(lane.node_id),
                      std::string_view(lane.worker_id));
  });
  return answer;
}

}  // namespace rayscope
