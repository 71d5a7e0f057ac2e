#include "analysis/moment.h"

#include <unordered_map>

#include "analysis/charts.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::array<std::string_view, 4> kMomentSorts = {"cpu_percent", "memory", "gpu_percent",
                                                          "gpu_memory"};
constexpr std::int64_t kBusiestProcesses = 15;
constexpr std::size_t kMaxMomentRows = 100;
// A recording's last check may be a little later than the time at which it is said to end.
constexpr std::int64_t kLateMomentMs = 10'000;

// The rows that had begun by then, by the column `began`, and had not ended.
std::array<Selection, 2> going_on_at(Resource resource, std::string_view began,
                                     std::int64_t time_ms) {
  std::array parts = {with_liveness(resource, true), with_liveness(resource, false)};
  parts[1].where(spec_of(resource).ended_column, Operator::Greater, time_ms);
  for (Selection& part : parts) part.where(began, Operator::LessOrEqual, time_ms);
  return parts;
}

template <typename Rows>
void keep_first_rows(Rows& rows, std::string_view what, Notes& notes) {
  if (rows.size() <= kMaxMomentRows) return;
  notes.warnings.push_back(fmt::format("Only {} of the {} {} are listed.", kMaxMomentRows,
                                       format_count(std::ssize(rows)), what));
  rows.erase(rows.begin() + kMaxMomentRows, rows.end());
}

// `names_by_worker` must hold the workers of interest, and gets the name of what each ran.
void add_tasks_at_work(StateView& view, Moment& moment,
                       std::map<std::string, std::string>& names_by_worker, Notes& notes) {
  struct OfName {
    TasksAtWork tasks;
    TextId name = 0;
    std::int64_t longest_position = 0;
  };
  std::unordered_map<TextId, OfName> by_name;
  std::unordered_map<TextId, TextId> running_by_worker;
  const std::int64_t time_ms = moment.time_ms;
  // An attempt may lack either time, if its owner or its worker never reported.
  for (const Selection& part : going_on_at(Resource::Tasks, "start_time_ms", time_ms)) {
    view.scan_runs(part, [&](const TaskRun& run) {
      if (run.type == TaskRun::Type::Driver) return;
      OfName& named = by_name[run.name];
      if (++named.tasks.running == 1 || time_ms - run.steps.started > named.tasks.longest_ms) {
        named.tasks.longest_ms = time_ms - run.steps.started;
        named.longest_position = run.position;
      }
      if (run.worker != 0) running_by_worker[run.worker] = run.name;
    });
  }
  for (const Selection& part : going_on_at(Resource::Tasks, "creation_time_ms", time_ms)) {
    view.scan_runs(part, [&](const TaskRun& run) {
      const bool had_started = run.steps.started != 0 && run.steps.started <= time_ms;
      if (run.type != TaskRun::Type::Driver && !had_started) ++by_name[run.name].tasks.waiting;
    });
  }
  for (const auto& [worker, name] : running_by_worker) {
    if (const auto found = names_by_worker.find(view.text(worker)); found != names_by_worker.end())
      found->second = view.text(name);
  }
  std::vector<OfName> names;
  for (auto& [name, named] : by_name) {
    named.name = name;
    moment.running_tasks += named.tasks.running;
    moment.waiting_tasks += named.tasks.waiting;
    names.push_back(std::move(named));
  }
  std::ranges::sort(names, std::greater(), [](const OfName& named) {
    return std::tuple(named.tasks.running, named.tasks.waiting, named.name);
  });
  keep_first_rows(names, "names of tasks", notes);
  for (OfName& named : names) {
    named.tasks.name = view.text(named.name);
    if (named.tasks.running > 0) {
      for (const auto& [position, task] : view.at_positions(
               {&spec_of(Resource::Tasks)}, {"task_id"}, std::array{named.longest_position}))
        named.tasks.longest_task_id = task.text("task_id");
    }
    moment.tasks.push_back(std::move(named.tasks));
  }
}

void add_actors_and_jobs(StateView& view, Moment& moment, Notes& notes) {
  std::map<std::string, std::int64_t> by_class;
  for (const Selection& part : going_on_at(Resource::Actors, "start_time_ms", moment.time_ms)) {
    view.scan(part, {"class_name"}, [&](const Record& actor) {
      ++by_class[actor.text("class_name")];
      return true;
    });
  }
  moment.actors.assign(by_class.begin(), by_class.end());
  std::ranges::stable_sort(moment.actors, std::greater(),
                           [](const auto& entry) { return entry.second; });
  keep_first_rows(moment.actors, "classes of actors", notes);
  for (const Selection& part : going_on_at(Resource::Jobs, "start_time", moment.time_ms)) {
    std::ranges::move(view.oldest(part, {"job_id", "submission_id", "entrypoint"}),
                      std::back_inserter(moment.jobs));
  }
  keep_first_rows(moment.jobs, "jobs", notes);
}

void add_processes_and_tasks(StateView& view, std::string_view sort, Moment& moment, Notes& notes) {
  moment.processes = view.processes_at(moment.time_ms, sort, kBusiestProcesses);
  const std::vector<std::string>& columns = moment.processes.columns;
  const auto cell = [&](Row& row, std::string_view column) -> Value& {
    return row[std::ranges::find(columns, column) - columns.begin()];
  };
  std::map<std::string, std::string> names_by_worker;
  for (Row& row : moment.processes.rows)
    names_by_worker.emplace(text_in(cell(row, "worker_id")), "");
  add_tasks_at_work(view, moment, names_by_worker, notes);
  for (Row& row : moment.processes.rows) {
    const std::string& task = names_by_worker[std::string(text_in(cell(row, "worker_id")))];
    if (cell(row, "name") == Value() && !task.empty()) cell(row, "name") = task;
  }
}

}  // namespace

Result<Answer<Moment>> moment_at(StateService& state, std::string_view time, std::string_view sort,
                                 Deadline deadline) {
  using enum Resource;
  if (std::ranges::count(kMomentSorts, sort) == 0)
    return invalid("{} is not a figure to sort by. {}", quote(sort), suggest(sort, kMomentSorts));
  Answer<Moment> answer;
  TRY_ASSIGN(answer.notes, state.refresh({Jobs, Actors, Tasks}, deadline));
  TRY_ASSIGN(const TimeAxis axis, chart_axis(state, std::nullopt, deadline));
  const Period life = axis.period;
  const std::optional<TimeSpan> span = parse_time_span(time, unix_ms(), life.to);
  if (!span) {
    return invalid("{} is not a time. Give one such as 03:12, 2026-01-31 03:12:30 or '2h ago'.",
                   quote(time));
  }
  if (span->last_ms < life.from || span->first_ms > life.to + kLateMomentMs) {
    return fail(ErrorKind::NotFound, "the cluster is known from {} to {}, and not at {}.",
                format_local_time(life.from), format_local_time(life.to),
                format_local_time(span->first_ms));
  }
  Moment& moment = answer.content;
  moment.time_ms = std::max(span->first_ms, life.from);
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    moment.nodes = view.nodes_at(moment.time_ms);
    moment.resources = view.resources_at(moment.time_ms);
    add_processes_and_tasks(view, sort, moment, answer.notes);
    add_actors_and_jobs(view, moment, answer.notes);
    view.note_retired_tasks(answer.notes);
  }));
  return answer;
}

}  // namespace rayscope
