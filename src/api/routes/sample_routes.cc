// What the samples say of the past: processes over time, and the cluster at one time.

#include "analysis/charts.h"
#include "analysis/moment.h"
#include "api/answer_json.h"
#include "api/routes/chart_parts.h"
#include "api/routes/route_lists.h"

namespace rayscope {
namespace {

void write_sample_table(JsonWriter& out, const SampleTable& table) {
  out.begin_array();
  for (const Row& row : table.rows) {
    out.begin_object();
    for (std::size_t i = 0; i < row.size(); ++i)
      write_value(out.key(table.columns[i]), {.type = ColumnType::Int}, row[i]);
    out.end_object();
  }
  out.end_array();
}

Result<HttpResponse> process_samples(const Call& call) {
  using enum Resource;
  std::vector<Resource> given;
  for (const Resource owner : {Actors, Workers, Processes, Nodes}) {
    if (!call.text(spec_of(owner).singular).empty()) given.push_back(owner);
  }
  if (given.size() != 1) return invalid("give one of actor, worker, process and node.");
  TRY_ASSIGN(const std::optional<double> length, length_of(call));
  TRY_ASSIGN(const ProcessChart chart,
             process_chart(call.state, given[0], call.text(spec_of(given[0]).singular), length,
                           call.deadline));
  JsonWriter out = begin_chart(chart.axis);
  out.key("live").boolean(chart.is_live).key("restarts_ms").begin_array();
  for (const std::int64_t time_ms : chart.restarts_ms) out.integer(time_ms);
  write_sample_table(out.end_array().key("points"), chart.points);
  return finish_answer(out, {});
}

Result<HttpResponse> past_moment(const Call& call) {
  TRY_ASSIGN(const auto answer,
             moment_at(call.state, call.text("at"),
                       find_field(call.query, "sort").value_or("cpu_percent"), call.deadline));
  const Moment& moment = answer.content;
  JsonWriter out;
  out.begin_object().key("at_ms").integer(moment.time_ms);
  write_sample_table(out.key("nodes"), moment.nodes);
  write_sample_table(out.key("resources"), moment.resources);
  write_sample_table(out.key("processes"), moment.processes);
  out.key("jobs").begin_array();
  for (const Record& job : moment.jobs) {
    out.begin_object().key("job").text(
        job.text(job.has("submission_id") ? "submission_id" : "job_id"));
    out.key("entrypoint").text(job.text("entrypoint")).end_object();
  }
  out.end_array().key("actors").begin_array();
  for (const auto& [class_name, count] : moment.actors)
    out.begin_object().key("class_name").text(class_name).key("count").integer(count).end_object();
  out.end_array().key("running_tasks").integer(moment.running_tasks);
  out.key("waiting_tasks").integer(moment.waiting_tasks).key("tasks").begin_array();
  for (const TasksAtWork& tasks : moment.tasks) {
    out.begin_object().key("name").text(tasks.name).key("running").integer(tasks.running);
    out.key("waiting").integer(tasks.waiting).key("longest");
    if (tasks.running > 0) {
      out.begin_object().key("task_id").text(tasks.longest_task_id);
      out.key("duration_ms").integer(tasks.longest_ms).end_object();
    } else {
      out.null();
    }
    out.end_object();
  }
  return finish_answer(out.end_array(), answer.notes);
}

}  // namespace

void add_sample_routes(std::vector<Route>& routes) {
  routes.push_back(
      {"/api/v1/process_samples",
       "The use of CPU, memory and GPUs over time, added up over some processes.",
       process_samples,
       {{"actor", "string", "The processes of this actor, in all its lives."},
        {"worker", "string", "This worker, with its children."},
        {"process", "string", "This process alone."},
        {"node", "string", "All of Ray's processes on this node."},
        {"last", "string",
         "A duration such as 15m, up to the processes' end, or for a node up to now. Their whole "
         "life by default."}}});
  routes.push_back(
      {"/api/v1/moment",
       "The nodes, resources, jobs, tasks, actors and busiest processes at a past time.",
       past_moment,
       {{"at", "string", "A time such as 03:12 or 2h ago, or Unix milliseconds."},
        {"sort", "string",
         "What makes a process busy: cpu_percent, the default, memory, gpu_percent or "
         "gpu_memory."}}});
}

}  // namespace rayscope
