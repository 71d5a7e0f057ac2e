#include "api/routes/timeline_routes.h"

#include "api/chrome_trace.h"
#include "api/routes/route_lists.h"
#include "base/log.h"
#include "base/units.h"
#include "metrics/metrics_policy.h"
#include "ray/tasks/timeline_reply.h"

namespace rayscope {
namespace {

constexpr std::int64_t kPageRows = 2000;
constexpr Millis kRaysPatience = 30s;

// The tasks of a query, newest first and a page at a time, so that neither memory nor an open read
// grows with their number.
struct TaskPages {
  StateService& state;
  Query query;
  bool with_driver_tasks;
  Millis patience;  // for each page
  Answer<Page> first;

  Status read_first(Deadline deadline) {
    TRY_ASSIGN(first, read("", deadline));
    return {};
  }

  // Writes the text that `format` gives for each of the first `most`.
  Status write(BodyStream& body, const std::function<std::string(const Record&)>& format,
               std::int64_t most = std::numeric_limits<std::int64_t>::max()) const {
    const auto columns = std::make_shared<const std::vector<const Column*>>(query.columns);
    for (Page page = first.content;;) {
      std::string text;
      for (Row& row : page.rows) {
        if (most-- > 0) text += format({columns, std::move(row)});
      }
      TRY(body.write(text));
      if (page.next.empty() || most <= 0) return {};
      TRY_ASSIGN(Answer<Page> answer, read(page.next, after(patience)));
      page = std::move(answer.content);
    }
  }

  Result<Answer<Page>> read(const std::string& position, Deadline deadline) const {
    return state.list(
        query,
        {.deadline = deadline, .with_driver_tasks = with_driver_tasks, .position = position});
  }
};

Status write_trace(const TaskPages& tasks, BodyStream& body) {
  TRY_ASSIGN(const Records nodes,
             tasks.state.stored({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}));
  std::map<std::string, std::string> ips;
  for (const Record& node : nodes) ips[node.text("node_id")] = node.text("node_ip");
  ChromeTrace trace(std::move(ips));
  TRY(body.write("["));
  TRY(tasks.write(body, [&](const Record& task) {
    trace.add(task);
    return trace.take();
  }));
  return body.write("\n]\n");
}

Result<HttpResponse> timeline(const Call& call) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Query query{{&spec}, ChromeTrace::columns(), {}, kPageRows};
  for (const auto& [name, value] : call.query) {
    if ((name != "filter" && name != "job_id") || value.empty()) continue;
    TRY_ASSIGN(query.selection.filters.emplace_back(),
               name == "filter" ? parse_filter(spec, value)
                                : make_filter(spec, name, Operator::Equal, value));
  }
  TaskPages tasks{call.state, std::move(query), true, time_left(call.deadline)};
  TRY(call.state.sources().refresh(Resource::Nodes, call.deadline));
  TRY(tasks.read_first(call.deadline));
  HttpResponse response = streamed_answer("application/json", tasks.first.notes);
  if (call.text("download") == "1")
    response.headers.emplace_back("Content-Disposition", "attachment; filename=\"timeline.json\"");
  response.stream = [tasks = std::move(tasks)](BodyStream& body) {
    return write_trace(tasks, body);
  };
  return response;
}

std::string reply_for(const Record& task) {
  return timeline_reply_task(task.text("task_id"), task.integer("attempt_number"),
                             task.text("job_id"), task.json("profiling_data"));
}

}  // namespace

Result<HttpResponse> answer_task_events_query(StateService& state, const HttpRequest& request) {
  if (!request.body.empty()) {
    return text_response(400,
                         "This route answers only the empty request of ray.timeline(). For filters "
                         "and limits, ask /api/v0/tasks.\n");
  }
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  const auto columns =
      columns_named(spec, {"task_id", "attempt_number", "job_id", "profiling_data"});
  TaskPages tasks{state, {{&spec}, columns, {}, kPageRows}, false, kRaysPatience};
  TaskPages drivers{state, tasks.query, true, kRaysPatience};
  drivers.query.selection.where("type", Operator::Equal, "DRIVER_TASK");
  const Deadline deadline = after(kRaysPatience);
  TRY(tasks.read_first(deadline));
  TRY(drivers.read_first(deadline));

  // The caller builds the whole trace in its memory, so it gets no more than Ray's head would keep.
  const std::int64_t most = positive_setting("RAY_task_events_max_num_task_in_gcs", 100'000);
  const std::int64_t left_out = std::max<std::int64_t>(tasks.first.content.matched - most, 0);
  if (left_out > 0) {
    log_warning(
        "ray.timeline() gets the newest {} of {} tasks. `rayscope timeline` gives them all.",
        format_count(most), format_count(most + left_out));
  }
  HttpResponse response = streamed_answer("application/octet-stream", tasks.first.notes);
  response.stream = [tasks = std::move(tasks), drivers = std::move(drivers), most,
                     left_out](BodyStream& body) -> Status {
    TRY(body.write(timeline_reply_head(left_out)));
    TRY(drivers.write(body, reply_for));
    return tasks.write(body, reply_for, most);
  };
  return response;
}

void add_timeline_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/timeline",
                    "Tasks as a Chrome trace, which Perfetto opens.",
                    timeline,
                    {{"job_id", "string", "Only this job's tasks."},
                     {"filter", "string", "A filter on tasks. May repeat."},
                     {"download", "integer", "1 makes a browser save it."}}});
  routes.push_back({"/api/v0/tasks/timeline", "Ray's timeline.", timeline});
}

}  // namespace rayscope
