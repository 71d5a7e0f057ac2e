#include "analysis/worker_lanes.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::size_t kMostDrawnSingly = 3000;
constexpr std::size_t kMaxLanes = 200;
constexpr std::size_t kMaxRuns = 4'000'000;  // 128 MB

// The time during which one task ran, or `weight` tasks like it.
struct Run {
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t weight = 1;
  bool failed = false;
};

struct CollectedLane {
  WorkerLane lane;
  std::vector<Run> runs;  // only if the lanes are aggregated
};

struct LaneCollector {
  Period wanted;
  bool is_aggregated = false;
  bool is_exact = true;
  Period seen{kFarFuture, 0};
  std::unordered_map<std::string, CollectedLane> by_worker;
  std::size_t runs = 0;

  StateView::ColumnNames columns() const {
    StateView::ColumnNames names = {"worker_id", "node_id", "start_time_ms", "duration_ms",
                                    "state"};
    if (!is_aggregated) names.insert(names.end(), {"task_id", "attempt_number", "name"});
    return names;
  }

  void add(const Record& task, std::int64_t weight) {
    const auto start = integer_in(task.value("start_time_ms"));
    if (!start) return;
    const Run run{*start, *start + task.integer("duration_ms"), weight,
                  text_in(task.value("state")) == "FAILED"};
    if (run.start > wanted.to || run.end < wanted.from) return;
    const auto [entry, is_new] = by_worker.try_emplace(task.text("worker_id"));
    WorkerLane& lane = entry->second.lane;
    if (is_new && !entry->first.empty()) lane = {entry->first, task.text("node_id")};
    lane.tasks += weight;
    if (is_aggregated) {
      entry->second.runs.push_back(run);
    } else {
      lane.spans.push_back({task.text("task_id"),
                            task.integer("attempt_number"),
                            task.text("name"),
                            task.text("state"),
                            {run.start, run.end}});
    }
    seen = {std::min(seen.from, run.start), std::max(seen.to, run.end)};
    ++runs;
  }
};

// Stops, and returns false, once the period has more than `most` tasks.
bool scan_period(StateView& view, Selection tasks, std::size_t most, LaneCollector& collector) {
  tasks.where("start_time_ms", Operator::LessOrEqual, collector.wanted.to);
  for (const Selection& part :
       {Selection(tasks).where("live", Operator::Equal, 1),
        Selection(tasks)
            .where("live", Operator::Equal, 0)
            .where("end_time_ms", Operator::GreaterOrEqual, collector.wanted.from)}) {
    view.scan(part, collector.columns(), [&](const Record& task) {
      collector.add(task, 1);
      return collector.runs <= most;
    });
  }
  return collector.runs <= most;
}

LaneCollector collect(StateView& view, const ChosenTasks& tasks, const LaneOptions& options) {
  LaneCollector aggregated{.wanted = options.period, .is_aggregated = true};
  if (options.may_estimate) {
    aggregated.is_exact = sample_tasks(
        view, tasks, aggregated.columns(), options.period,
        [&](const Record& task, std::int64_t weight) { aggregated.add(task, weight); });
    if (!aggregated.is_exact || aggregated.runs > kMostDrawnSingly) return aggregated;
  }
  LaneCollector singly{.wanted = options.period};
  if (scan_period(view, tasks.selection, kMostDrawnSingly, singly)) return singly;
  if (!options.may_estimate) scan_period(view, tasks.selection, kMaxRuns, aggregated);
  return aggregated;
}

LaneBuckets bucket_runs(const std::vector<Run>& runs, Period period, std::int64_t count) {
  const double per_ms = static_cast<double>(count) / static_cast<double>(period.to - period.from);
  const auto position = [&](std::int64_t ms) {
    return static_cast<double>(std::clamp(ms, period.from, period.to) - period.from) * per_ms;
  };
  const auto bucket = [&](double at) { return std::min(static_cast<std::int64_t>(at), count - 1); };
  // A run changes the level only where it starts and ends, so a long one costs no more than a short
  // one.
  std::vector<double> level_changes(count);
  std::vector<double> parts(count);
  LaneBuckets buckets{.ended = std::vector<std::int64_t>(count),
                      .failed = std::vector<std::int64_t>(count)};
  for (const Run& run : runs) {
    const auto weight = static_cast<double>(run.weight);
    for (const auto& [at, change] :
         {std::pair(position(run.start), weight), std::pair(position(run.end), -weight)}) {
      level_changes[bucket(at)] += change;
      parts[bucket(at)] -= change * (at - static_cast<double>(bucket(at)));
    }
    if (run.end > period.to) continue;
    buckets.ended[bucket(position(run.end))] += run.weight;
    if (run.failed) buckets.failed[bucket(position(run.end))] += run.weight;
  }
  double level = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    level += level_changes[i];
    buckets.running.push_back(std::abs(std::round((level + parts[i]) * 1000)) / 1000);
  }
  return buckets;
}

std::vector<CollectedLane*> busiest_lanes(LaneCollector& collector, Notes& notes) {
  std::vector<CollectedLane*> lanes;
  for (auto& [id, lane] : collector.by_worker) lanes.push_back(&lane);
  std::ranges::sort(lanes, {}, [](const CollectedLane* one) {
    return std::pair(-one->lane.tasks, std::string_view(one->lane.worker_id));
  });
  if (lanes.size() > kMaxLanes) {
    notes.warnings.push_back(fmt::format(
        "Only the {} workers with the most tasks are shown, of {}. Filter by node, job or name.",
        kMaxLanes, format_count(std::ssize(lanes))));
    lanes.resize(kMaxLanes);
  }
  std::ranges::sort(lanes, {}, [](const CollectedLane* one) {
    return std::tuple(one->lane.worker_id.empty(), std::string_view(one->lane.node_id),
                      std::string_view(one->lane.worker_id));
  });
  return lanes;
}

}  // namespace

Result<Answer<WorkerLanes>> worker_lanes(StateService& state, const ChosenTasks& tasks,
                                         const LaneOptions& options, Deadline deadline) {
  LaneCollector collector;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    collector = collect(view, tasks, options);
    if (collector.runs == 0) collector.seen = {view.now_ms(), view.now_ms()};
  }));
  if (collector.runs > kMaxRuns)
    return invalid("a timeline takes up to {} tasks. Filter them, or give a shorter period.",
                   format_count(kMaxRuns));

  Period period = options.period;
  if (period.from == 0) period.from = std::min(collector.seen.from, period.to - 1);
  if (period.to == kFarFuture) period.to = std::max(collector.seen.to, period.from + 1);
  WorkerLanes result{.period = period,
                     .is_aggregated = collector.is_aggregated,
                     .is_estimated = !collector.is_exact};
  for (const auto& [worker_id, collected] : collector.by_worker) {
    result.tasks += collected.lane.tasks;
    if (!worker_id.empty()) ++result.workers;
  }
  Notes notes = tasks.notes;
  for (CollectedLane* collected : busiest_lanes(collector, notes)) {
    if (result.is_aggregated)
      collected->lane.buckets = bucket_runs(collected->runs, period, options.buckets);
    result.lanes.push_back(std::move(collected->lane));
  }
  return Answer<WorkerLanes>{std::move(result), std::move(notes)};
}

}  // namespace rayscope
