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

TimeAxis axis_of_last(Period period, std::optional<double> length_ms) {
  if (length_ms && *length_ms < static_cast<double>(period.length()))
    period.from = period.to - static_cast<std::int64_t>(*length_ms);
  return {period, step_of(period)};
}

// An actor may get a worker that has run tasks, whose use is not the actor's. Gives 0 if unknown.
std::int64_t first_construction_ms(StateView& view, const std::string& actor_id) {
  const auto start_ms = [&](const Selection& rows) {
    const Records first = view.oldest(Selection(rows).where("actor_id", Operator::Equal, actor_id),
                                      {"start_time_ms"}, 1);
    return first.empty() ? 0 : first[0].integer("start_time_ms");
  };
  const std::int64_t constructed_ms = start_ms(
      Selection{&spec_of(Resource::Tasks)}.where("type", Operator::Equal, "ACTOR_CREATION_TASK"));
  const std::int64_t alive_ms = start_ms({&spec_of(Resource::Actors)});
  return alive_ms != 0 ? std::min(constructed_ms, alive_ms) : constructed_ms;
}

// Sets everything but the points.
ProcessChart life_of_processes(StateView& view, Resource owner, const std::string& id,
                               std::optional<double> length_ms) {
  ProcessChart chart;
  Period life{view.now_ms(), 0};
  view.scan(
      Selection{&spec_of(Resource::Processes)}.where(spec_of(owner).id_column, Operator::Equal, id),
      {"kind", "live", "start_time_ms", "end_time_ms"}, [&](const Record& process) {
        chart.is_live = chart.is_live || process.flag("live");
        if (process.has("start_time_ms"))
          life.from = std::min(life.from, process.integer("start_time_ms"));
        life.to = std::max(life.to, process.integer("end_time_ms"));
        if (owner == Resource::Actors && process.text("kind") == "WORKER")
          chart.restarts_ms.push_back(process.integer("start_time_ms"));
        return true;
      });
  std::ranges::sort(chart.restarts_ms);
  if (!chart.restarts_ms.empty()) chart.restarts_ms.erase(chart.restarts_ms.begin());
  if (chart.is_live || life.to == 0) life.to = view.now_ms();
  if (owner == Resource::Actors) life.from = std::max(life.from, first_construction_ms(view, id));
  life.from = std::min(life.from, life.to - 1);
  chart.axis = axis_of_last(life, length_ms);
  return chart;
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
  return axis_of_last(period, length_ms);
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

Result<ProcessChart> process_chart(StateService& state, Resource owner, std::string_view typed,
                                   std::optional<double> length_ms, Deadline deadline) {
  const std::string_view column = spec_of(owner).id_column;
  TRY_ASSIGN(const Records found, state.find(owner, typed, {column, "live"}, deadline));
  const std::string id = found.front().text(column);
  ProcessChart chart{.is_live = found.front().flag("live")};
  if (owner == Resource::Nodes) {
    TRY_ASSIGN(chart.axis, chart_axis(state, length_ms, deadline));
  }
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    if (owner != Resource::Nodes) chart = life_of_processes(view, owner, id, length_ms);
    chart.points = view.process_series(column, id, chart.axis.period.from, chart.axis.step_ms);
  }));
  // Ray knows of a death some seconds before the agent reports it.
  chart.is_live = chart.is_live && found.front().flag("live");
  return chart;
}

}  // namespace rayscope
