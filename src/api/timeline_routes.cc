// Tasks as a Chrome trace: a process for each node, and a thread for each worker.

#include "api/answer_json.h"
#include "api/route_lists.h"

namespace rayscope {
namespace {

constexpr std::int64_t kPageRows = 2000;

class Trace {
 public:
  explicit Trace(std::map<std::string, std::string> node_ips) : node_ips_(std::move(node_ips)) {}

  void add(const Record& task) {
    const bool is_driver = task.text("type") == "DRIVER_TASK";
    const Json profile = task.json("profiling_data");
    const auto& spans = elements(member(profile, "events"));
    if (spans.empty() && (is_driver || !task.has("start_time_ms"))) return;
    // The row of a constructor or a driver does not say where it ran, but its spans do.
    const std::string ip = task.has("node_id")
                               ? node_ips_[task.text("node_id")]
                               : std::string(text_of(member(profile, "node_ip_address")));
    const std::string worker = task.has("worker_id")
                                   ? task.text("worker_id")
                                   : std::string(text_of(member(profile, "component_id")));
    const Lane lane =
        lane_of(ip, (is_driver ? "driver:" : "worker:") +
                        (worker.empty() ? "of actor " + task.text("actor_id") : worker));
    bool has_own_span = false;
    for (const Json& span : spans) {
      const std::string_view kind = text_of(member(span, "event_name"));
      const std::string_view name = text_of(member(member(span, "extra_data"), "name"));
      const double start_ms = number_of(member(span, "start_time")).value_or(0);
      has_own_span = has_own_span || kind.starts_with("task::");
      write_span(lane, task, kind, name.empty() ? kind : name, start_ms,
                 number_of(member(span, "end_time")).value_or(start_ms) - start_ms);
    }
    // A worker reports that span when the task ends, so one that hangs or crashed has none.
    if (!has_own_span && !is_driver && task.has("start_time_ms")) {
      write_span(lane, task, "task::" + task.text("name"), task.text("name"),
                 static_cast<double>(task.integer("start_time_ms")),
                 static_cast<double>(task.integer("duration_ms")));
    }
  }

  std::string take() { return std::exchange(text_, ""); }

 private:
  struct Lane {
    std::int64_t pid;
    std::int64_t tid;
  };

  Lane lane_of(const std::string& ip, const std::string& worker) {
    const auto [node, is_new_node] = nodes_.try_emplace(ip, std::ssize(nodes_) + 1);
    const auto [thread, is_new_thread] =
        workers_.try_emplace(worker, std::ssize(workers_) + 1'000'000);
    const Lane lane{node->second, thread->second};
    if (is_new_node) write_name(lane, "process_name", ip.empty() ? "Unknown node" : "Node " + ip);
    if (is_new_thread) write_name(lane, "thread_name", worker);
    return lane;
  }

  static JsonWriter begin(const Lane& lane, std::string_view phase, std::string_view name) {
    JsonWriter out;
    out.begin_object()
        .key("ph")
        .text(phase)
        .key("name")
        .text(name)
        .key("pid")
        .integer(lane.pid)
        .key("tid")
        .integer(lane.tid);
    return out;
  }

  void finish(JsonWriter& out) {
    text_ += std::exchange(is_first_, false) ? "\n" : ",\n";
    text_ += out.end_object().end_object().take();
  }

  void write_name(const Lane& lane, std::string_view kind, const std::string& name) {
    finish(begin(lane, "M", kind).key("args").begin_object().key("name").text(name));
  }

  void write_span(const Lane& lane, const Record& task, std::string_view kind,
                  std::string_view name, double start_ms, double duration_ms) {
    JsonWriter out = begin(lane, "X", name);
    out.key("cat")
        .text(kind)
        .key("ts")
        .number(start_ms * 1000)
        .key("dur")
        .number(duration_ms * 1000)
        .key("args")
        .begin_object();
    for (const char* column :
         {"task_id", "attempt_number", "job_id", "actor_id", "func_or_class_name", "state"}) {
      write_value(out.key(column), spec_of(Resource::Tasks).column(column), task.value(column));
    }
    finish(out);
  }

  std::map<std::string, std::string> node_ips_;
  std::map<std::string, std::int64_t> nodes_;
  std::map<std::string, std::int64_t> workers_;
  std::string text_;
  bool is_first_ = true;
};

// A page at a time, so that neither memory nor an open read grows with the trace.
Status write_trace(StateService& state, const Query& query, Page page, Millis patience,
                   BodyStream& body) {
  TRY_ASSIGN(const Records nodes,
             state.stored({&spec_of(Resource::Nodes)}, {"node_id", "node_ip"}));
  std::map<std::string, std::string> ips;
  for (const Record& node : nodes) ips[node.text("node_id")] = node.text("node_ip");
  Trace trace(std::move(ips));
  const auto columns = std::make_shared<const std::vector<const Column*>>(query.columns);
  TRY(body.write("["));
  while (true) {
    for (Row& row : page.rows) trace.add({columns, std::move(row)});
    TRY(body.write(trace.take()));
    if (page.next.empty()) return body.write("\n]\n");
    TRY_ASSIGN(Answer<Page> answer, state.list(query, {.deadline = after(patience),
                                                       .with_driver_tasks = true,
                                                       .position = page.next}));
    page = std::move(answer.content);
  }
}

Result<HttpResponse> timeline(const Call& call) {
  const ResourceSpec& spec = spec_of(Resource::Tasks);
  Query query{{&spec},
              columns_named(spec, {"task_id", "attempt_number", "name", "func_or_class_name",
                                   "type", "state", "job_id", "actor_id", "node_id", "worker_id",
                                   "start_time_ms", "duration_ms", "profiling_data"}),
              {},
              kPageRows};
  for (const auto& [name, value] : call.query) {
    if ((name != "filter" && name != "job_id") || value.empty()) continue;
    TRY_ASSIGN(query.selection.filters.emplace_back(),
               name == "filter" ? parse_filter(spec, value)
                                : make_filter(spec, name, Operator::Equal, value));
  }
  const Millis patience = time_left(call.deadline);
  TRY(call.state.sources().refresh(Resource::Nodes, call.deadline));
  TRY_ASSIGN(Answer<Page> first,
             call.state.list(query, {.deadline = call.deadline, .with_driver_tasks = true}));
  HttpResponse response = streamed_answer("application/json", first.notes);
  if (call.text("download") == "1")
    response.headers.emplace_back("Content-Disposition", "attachment; filename=\"timeline.json\"");
  response.stream = [&state = call.state, query, page = std::move(first.content),
                     patience](BodyStream& body) {
    return write_trace(state, query, page, patience, body);
  };
  return response;
}

}  // namespace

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
