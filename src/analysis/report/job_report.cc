#include "analysis/report/job_report.h"

#include "analysis/report/critical_path.h"
#include "analysis/report/kept_reports.h"
#include "analysis/report/losses.h"
#include "analysis/report/resource_use.h"
#include "analysis/report/wall_time.h"
#include "base/text.h"
#include "base/units.h"

namespace rayscope {
namespace {

const StateView::ColumnNames kJobColumns = {"job_id",     "submission_id", "status",
                                            "entrypoint", "runtime_env",   "start_time",
                                            "end_time",   "live"};
constexpr std::size_t kLatestJobs = 1000;
constexpr std::size_t kTinyTasksLookedInto = 200;
constexpr std::size_t kMostTinyWorksLookedInto = 25;
// A frozen node must not hold up a report that can do without its figures.
constexpr Millis kTimeForNodes = 3s;

Selection tasks_of(const std::string& job_id) {
  return Selection{&spec_of(Resource::Tasks)}
      .where("job_id", Operator::Equal, job_id)
      .where("type", Operator::NotEqual, "DRIVER_TASK");
}

Result<Record> find_job(StateService& state, std::string_view job, Deadline deadline) {
  if (!job.empty()) {
    TRY_ASSIGN(const Records found, state.find(Resource::Jobs, job, kJobColumns, deadline));
    if (found.front().has("job_id")) return found.front();
    return invalid("job {} has had no driver, so it has no tasks to report on.", quote(job));
  }
  std::optional<Record> latest;
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    const std::map<std::string, TaskTally> tallies = view.task_tallies();
    for (const Record& one : view.newest({&spec_of(Resource::Jobs)}, kJobColumns, kLatestJobs)) {
      if (!tallies.contains(one.text("job_id"))) continue;
      if (!latest || one.integer("start_time") > latest->integer("start_time")) latest = one;
    }
  }));
  if (latest) return *latest;
  return fail(ErrorKind::NotFound, "no job has run a task.");
}

JobReport start_report(const Record& job, std::int64_t now_ms) {
  const std::int64_t end_ms = job.integer("end_time") > 0 ? job.integer("end_time") : now_ms;
  const std::int64_t start_ms = job.integer("start_time") > 0 ? job.integer("start_time") : end_ms;
  return {.job_id = job.text("job_id"),
          .name = job.text(job.has("submission_id") ? "submission_id" : "job_id"),
          .status = job.text("status"),
          .entrypoint = job.text("entrypoint"),
          .runtime_env = job.json("runtime_env"),
          .period = {start_ms, std::max(start_ms, end_ms)},
          .is_live = job.flag("live")};
}

// Nodes may replace each other, so this takes the most that the cluster had at one time.
void read_cluster(StateView& view, JobReport& report) {
  std::multimap<std::pair<std::int64_t, int>, Amounts> changes;  // by time and sign
  for (const Record& node :
       view.oldest({&spec_of(Resource::Nodes)},
                   {"node_id", "node_name", "start_time_ms", "end_time_ms", "resources_total"})) {
    const std::int64_t end_ms = node.has("end_time_ms") ? node.integer("end_time_ms") : INT64_MAX;
    if (node.integer("start_time_ms") > report.period.to || end_ms < report.period.from) continue;
    report.node_names[node.text("node_id")] = node.text("node_name");
    Amounts resources = amounts_in(node.json("resources_total"));
    report.node_sizes.emplace(node.integer("start_time_ms"),
                              NodeSize{node.text("node_id"), end_ms, resources});
    std::erase_if(resources, [](const auto& entry) { return entry.first.starts_with("node:"); });
    changes.insert({{{node.integer("start_time_ms"), 1}, resources}, {{end_ms, -1}, resources}});
  }
  Amounts present;
  for (const auto& [when, resources] : changes) {
    for (const auto& [name, amount] : resources)
      report.cluster[name] = std::max(report.cluster[name], present[name] += when.second * amount);
  }
}

// The mean time that its first tasks spent in the user's function, by their workers' own spans.
std::optional<double> own_code_ms(StateView& view, const JobReport& report, const Work& work) {
  Selection tasks = tasks_of(report.job_id);
  tasks.where("func_or_class_name", Operator::Equal, work.function)
      .where("last_state", Operator::Equal, "FINISHED");
  if (work.name != work.function && !work.is_operator)
    tasks.where("name", Operator::Equal, work.name);
  double total_ms = 0;
  double count = 0;
  for (const Record& task : view.oldest(tasks, {"profiling_data"}, kTinyTasksLookedInto)) {
    if (const auto own = own_code_of(task)) {
      total_ms += own->to_ms - own->from_ms;
      ++count;
    }
  }
  return count > 0 ? std::optional(total_ms / count) : std::nullopt;
}

void read_details_of_work(StateView& view, JobReport& report) {
  std::map<std::int64_t, Work*> by_longest;
  std::vector<std::int64_t> positions;
  std::size_t tiny = 0;
  for (Work& work : report.work) {
    if (is_tiny(work) && ++tiny <= kMostTinyWorksLookedInto)
      work.own_code_ms = own_code_ms(view, report, work);
    by_longest[positions.emplace_back(work.longest_position)] = &work;
  }
  for (const auto& [position, task] :
       view.at_positions({&spec_of(Resource::Tasks)}, {"task_id"}, positions))
    by_longest[position]->longest_task_id = task.text("task_id");
}

void read_ids_of_path(StateView& view, JobReport& report) {
  std::set<std::int64_t> distinct;
  for (const PathTask& task : report.path_tasks) distinct.insert(task.position);
  std::map<std::int64_t, Record> rows;
  for (auto& [position, row] :
       view.at_positions({&spec_of(Resource::Tasks)}, {"task_id", "attempt_number", "worker_id"},
                         std::vector(distinct.begin(), distinct.end())))
    rows.emplace(position, std::move(row));
  for (PathTask& task : report.path_tasks) {
    const auto row = rows.find(task.position);
    if (row == rows.end()) continue;
    task.task_id = row->second.text("task_id");
    task.attempt = row->second.integer("attempt_number");
    task.worker_id = row->second.text("worker_id");
  }
}

// Retention and the GCS both give up the tasks that finished first. So the time until the first of
// those that are left is not shared out, as it would look idle.
Period recorded_period(StateView& view, const JobTasks& tasks, const JobReport& report,
                       const Notes& of_sources, Notes& notes) {
  const std::int64_t retired = view.count_retired(tasks_of(report.job_id));
  const bool has_seen_nothing = report.work.empty() && tasks.driver_start_ms() == 0;
  if (retired == 0 && !of_sources.lost.contains("tasks_evicted_by_gcs") && !has_seen_nothing)
    return report.period;
  const std::int64_t from_ms =
      tasks.first_finish_ms() != 0 ? tasks.first_finish_ms() : report.period.to;
  if (retired > 0) {
    notes.lost["task_details_retired"] = retired;
    notes.warnings.push_back(fmt::format(
        "Retention has deleted the job's {} oldest tasks, so their time is not explained. "
        "A summary of its tasks still has their totals.",
        format_count(retired)));
  }
  return {std::clamp(from_ms, report.period.from, report.period.to), report.period.to};
}

// `report` is what start_report() gives. The answer's notes are only those of the analysis.
Answer<JobReport> analyse(StateView& view, JobReport report, const Notes& of_sources) {
  Notes notes;
  report.may_lack_tasks = !of_sources.lost.empty();
  read_cluster(view, report);
  JobTasks tasks(view, report);
  const TickGrid grid(recorded_period(view, tasks, report, of_sources, notes));
  report.tick_ms = grid.tick_ms();
  report.delay(Delay::Unrecorded) = static_cast<double>(grid.period().from - report.period.from);
  if (tasks.has_too_many_parents()) {
    notes.warnings.emplace_back(
        "The job has so many parent tasks that some count as working while they wait for their "
        "children.");
  }

  WallTime wall_time(view, tasks, grid, report);
  CriticalPath path(grid);
  UseOfResources uses(view, tasks, report);
  tasks.scan([&](const JobTask& task) {
    tasks.add_times(task);
    wall_time.add(task);
    path.add(task);
    uses.add(task);
  });
  wall_time.share_out();
  path.fill_in(report);
  uses.fill_in();
  read_details_of_work(view, report);
  read_ids_of_path(view, report);
  report.losses = find_losses(report);
  return {std::move(report), std::move(notes)};
}

}  // namespace

Result<Answer<JobReport>> report_job(StateService& state, std::string_view job, Deadline deadline) {
  using enum Resource;
  Answer<JobReport> answer;
  TRY_ASSIGN(answer.notes, state.refresh(Tasks, deadline));
  TRY_ASSIGN(Notes of_tables, state.refresh({Jobs, Nodes, Actors, Workers}, deadline));
  // What retention has deleted of other resources does not make tasks missing.
  of_tables.lost.clear();
  answer.notes.add(of_tables);
  const Result<Notes> of_nodes =
      state.refresh({Processes, Operators, TrainRuns}, sooner(deadline, kTimeForNodes));
  if (!of_nodes || of_nodes->partial()) {
    answer.notes.warnings.push_back(
        "The use of resources may be missing or old: " +
        (of_nodes ? of_nodes->unreachable.front() : of_nodes.error().message));
  }
  TRY_ASSIGN(const Record row, find_job(state, job, deadline));
  static KeptReports kept;
  const bool is_fixed = state.has_ended();
  TRY(state.read(std::max(deadline, after(1s)), [&](StateView& view) {
    const JobReport begun = start_report(row, view.now_ms());
    const auto basis = is_fixed ? basis_in_recording(state, view, begun)
                                : basis_of_ended_job(state, view, begun, answer.notes);
    std::optional<Answer<JobReport>> made = basis ? kept.find(*basis) : std::nullopt;
    if (!made) {
      made = analyse(view, begun, answer.notes);
      if (basis) kept.keep(*basis, *made);
    }
    answer.content = std::move(made->content);
    // The job's own count of deleted tasks replaces that of the whole cluster.
    for (const auto& [kind, count] : made->notes.lost) answer.notes.lost.erase(kind);
    answer.notes.add(made->notes);
  }));
  return answer;
}

}  // namespace rayscope
