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

Result<Answer<std::vector<TaskStep>>> throughput_chart(StateService& state, Selection tasks,
                                                       const TimeAxis& axis, Deadline deadline) {
  Answer<std::vector<TaskStep>> chart;
  TRY_ASSIGN(chart.notes, state.prepare_tasks(tasks, deadline));
  const std::int64_t first_step = axis.period.from / axis.step_ms;
  for (std::int64_t step = first_step; step <= axis.period.to / axis.step_ms; ++step)
    chart.content.push_back({step * axis.step_ms});
  const auto add = [&](const TaskStep& ended) {
    const std::int64_t index = ended.time_ms / axis.step_ms - first_step;
    if (index < 0 || index >= std::ssize(chart.content)) return;
    chart.content[index].finished += ended.finished;
    chart.content[index].failed += ended.failed;
  };
  const std::int64_t from_ms = first_step * axis.step_ms;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    if (const auto steps = view.kept_steps(tasks, from_ms, chart.notes)) {
      std::ranges::for_each(*steps, add);
      return;
    }
    view.note_retired_tasks(chart.notes);
    view.scan_runs(
        tasks.where("end_time_ms", Operator::GreaterOrEqual, from_ms), [&](const TaskRun& run) {
          const bool is_failure =
              run.has_failed && counts_as_failure(view.text(run.error_type), run.was_retried);
          if (run.type != TaskRun::Type::Driver)
            add({run.steps.ended, run.has_failed ? 0 : 1, is_failure ? 1 : 0});
        });
  }));
  return chart;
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
