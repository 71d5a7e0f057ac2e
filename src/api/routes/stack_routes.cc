// Python stacks and CPU profiles, which py-spy takes on the process's node.

#include "api/routes/route_lists.h"
#include "base/json_writer.h"
#include "base/system.h"
#include "base/text.h"
#include "ray/gcs/agent_directory.h"

namespace rayscope {
namespace {

struct Process {
  std::string node_id;
  std::int64_t pid = 0;
};

Result<Process> process_of_actor(StateService& state, std::string_view typed, Deadline deadline) {
  TRY_ASSIGN(const Records actor, state.find(Resource::Actors, typed,
                                             {"state", "node_id", "pid", "worker_id"}, deadline));
  if (actor[0].text("state") == "ALIVE")
    return Process{actor[0].text("node_id"), actor[0].integer("pid")};
  // While its constructor runs, only its worker has a process id.
  if (actor[0].text("state") != "DEAD" && actor[0].has("worker_id")) {
    const auto worker = state.find(Resource::Workers, actor[0].text("worker_id"),
                                   {"is_alive", "node_id", "pid"}, deadline);
    if (worker && worker->front().flag("is_alive"))
      return Process{worker->front().text("node_id"), worker->front().integer("pid")};
  }
  return invalid("the actor is {}, so it has no stack. `rayscope explain {}` says why.",
                 actor[0].text("state"), typed);
}

Result<Process> process_of_task(StateService& state, std::string_view typed, Deadline deadline) {
  TRY_ASSIGN(
      const Records attempts,
      state.find(Resource::Tasks, typed, {"state", "node_id", "worker_pid", "actor_id"}, deadline));
  const Record& task = attempts.back();
  if (task.text("state") != "RUNNING")
    return invalid("the task is {}, so it has no stack. `rayscope explain {}` says why.",
                   task.text("state"), typed);
  if (!task.has("node_id") && task.has("actor_id"))
    return process_of_actor(state, task.text("actor_id"), deadline);
  return Process{task.text("node_id"), task.integer("worker_pid")};
}

Result<std::string> sample(const Call& call, const Process& process,
                           std::optional<StackSampling::Recording> recording) {
  const GcsClient* gcs = call.state.sources().gcs();
  if (gcs == nullptr) return invalid("a recording has no processes to look into.");
  StackSampling sampling{.pid = static_cast<std::uint32_t>(process.pid),
                         .recording = std::move(recording)};
  TRY_ASSIGN(sampling.native_frames, call.flag("native"));
  TRY_ASSIGN(sampling.subprocesses, call.flag("subprocesses"));
  return sample_on_agent(*gcs, process.node_id, sampling, call.deadline);
}

Result<HttpResponse> stack(const Call& call) {
  if (call.state.sources().gcs() == nullptr)
    return invalid("a recording has no processes to look into.");
  const std::string_view typed = find_field(call.query, "name_or_id").value_or(call.id);
  Result<Process> process = process_of_actor(call.state, typed, call.deadline);
  if (!process && process.error().kind == ErrorKind::NotFound)
    process = process_of_task(call.state, typed, call.deadline);
  if (!process && process.error().kind == ErrorKind::NotFound)
    return fail(ErrorKind::NotFound, "no actor or task matches {}.", quote(typed));
  if (!process) return process.error();
  TRY_ASSIGN(const std::string text, sample(call, *process, std::nullopt));
  JsonWriter out;
  out.begin_object()
      .key("node_id")
      .text(process->node_id)
      .key("pid")
      .integer(process->pid)
      .key("stack")
      .text(text);
  return HttpResponse{.body = out.end_object().take()};
}

Result<Process> process_of_worker(const Call& call) {
  const std::string_view node = call.text(call.text("node_id").empty() ? "ip" : "node_id");
  TRY_ASSIGN(const std::int64_t pid, call.integer("pid", 0, 1, 1 << 30));
  if (node.empty() || pid == 0) return invalid("give pid, and node_id or ip.");
  TRY(call.state.sources().refresh(Resource::Nodes, call.deadline));
  TRY_ASSIGN(const Records nodes, call.state.stored(Selection{&spec_of(Resource::Nodes)}.where(
                                                        "live", Operator::Equal, 1),
                                                    {"node_id", "node_ip"}));
  for (const Record& one : nodes) {
    if (one.text("node_id") == node || one.text("node_ip") == node)
      return Process{one.text("node_id"), pid};
  }
  return fail(ErrorKind::NotFound, "no live node is {}.", quote(node));
}

Result<HttpResponse> profile_as_ray(bool of_task, bool records, const Call& call) {
  if (call.state.identity().dialect().has_profiling_switch &&
      !env_flag("RAY_DASHBOARD_ENABLE_PROFILING")) {
    return text_response(403,
                         "Profiling through the dashboard is off. Start the head with "
                         "RAY_DASHBOARD_ENABLE_PROFILING=1, or use `rayscope stack`.\n");
  }
  TRY_ASSIGN(const Process process,
             of_task ? process_of_task(call.state, call.text("task_id"), call.deadline)
                     : process_of_worker(call));
  std::optional<StackSampling::Recording> recording;
  if (records) {
    recording = {std::string(find_field(call.query, "format").value_or("flamegraph"))};
    TRY_ASSIGN(recording->seconds, call.integer("duration", 5, 1, 60));
    TRY_ASSIGN(recording->idle_threads, call.flag("idle"));
  }
  TRY_ASSIGN(std::string output, sample(call, process, recording));
  HttpResponse response = text_response(200, std::move(output));
  if (recording && recording->format == "flamegraph") response.content_type = "image/svg+xml";
  return response;
}

}  // namespace

void add_stack_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/stack/{id}",
                    "The Python stack of a running task or an actor.",
                    stack,
                    {{"native", "boolean", "Adds the frames of native code."},
                     {"subprocesses", "boolean", "Adds its child processes."},
                     {"name_or_id", "string", "Replaces {id}."}}});
  for (const bool of_task : {true, false}) {
    const std::string base = of_task ? "/task" : "/worker";
    routes.push_back({base + "/traceback", "Ray's stack dump.",
                      std::bind_front(profile_as_ray, of_task, false)});
    routes.push_back({base + "/cpu_profile", "Ray's CPU profile.",
                      std::bind_front(profile_as_ray, of_task, true)});
  }
}

}  // namespace rayscope
