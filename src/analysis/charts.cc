#include "analysis/charts.h"

#include "model/task_outcome.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMaxSteps = 120;

// Steps double from one second, so that a chart keeps its steps from one answer to the next.
std::int64_t step_of(Period period) {
  std::int64_t step = 1000;
  while ((period.to - period.from) / step >= kMaxSteps) step *= 2;
  return step;
}

}  // namespace

Result<TimeAxis> chart_axis(StateService& state, std::optional<double> length_ms,
                            Deadline deadline) {
  TRY(state.refresh(Resource::Nodes, deadline));
  Period period;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    period = {view.now_ms() - 1, view.now_ms()};
    for (const Record& node : view.oldest({&spec_of(Resource::Nodes)}, {"start_time_ms"})) {
      if (node.has("start_time_ms"))
        period.from = std::min(period.from, node.integer("start_time_ms"));
    }
  }));
  if (length_ms && *length_ms < static_cast<double>(period.to - period.from))
    period.from = period.to - static_cast<std::int64_t>(*length_ms);
  return TimeAxis{period, step_of(period)};
}

Result<Answer<Throughput>> throughput_chart(StateService& state, Selection tasks,
                                            const TimeAxis& axis, Deadline deadline) {
  TRY_ASSIGN(const ChosenTasks chosen, choose_tasks(state, std::move(tasks), deadline));
  Throughput chart;
  const std::int64_t first_step = axis.period.from / axis.step_ms;
  for (std::int64_t step = first_step; step <= axis.period.to / axis.step_ms; ++step)
    chart.points.push_back({step * axis.step_ms});
  const auto count = [&](const Record& task, std::int64_t weight) {
    const std::int64_t index = task.integer("end_time_ms") / axis.step_ms - first_step;
    if (index < 0 || index >= std::ssize(chart.points)) return;
    if (task.text("state") != "FAILED") {
      chart.points[index].finished += weight;
    } else if (counts_as_failure(task.text("error_type"), task.flag("retried"))) {
      chart.points[index].failed += weight;
    }
  };
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    chart.is_estimated = !sample_tasks(
        view, chosen, {"end_time_ms", "state", "error_type", "retried"}, axis.period, count);
  }));
  return Answer<Throughput>{std::move(chart), chosen.notes};
}

Result<Answer<NodeSeries>> node_chart(StateService& state, std::string_view node,
                                      const TimeAxis& axis, Deadline deadline) {
  SeriesQuery query{axis.period.from, axis.step_ms};
  if (!node.empty()) {
    TRY_ASSIGN(const Records found, state.find(Resource::Nodes, node, {"node_id"}, deadline));
    query.node_id = found.front().text("node_id");
  }
  Answer<NodeSeries> answer;
  TRY_ASSIGN(answer.notes, state.start_sampling_nodes());
  TRY_ASSIGN(answer.content, state.node_series(query, deadline));
  return answer;
}

}  // namespace rayscope
