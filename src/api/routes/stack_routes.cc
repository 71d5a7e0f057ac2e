// Python stacks and CPU profiles, which py-spy takes on the process's node.

#include "api/routes/route_lists.h"
#include "base/json_writer.h"
#include "base/system.h"
#include "base/text.h"
#include "state/processes/node_process.h"

namespace rayscope {
namespace {

Result<std::string> sample(const Call& call, const NodeProcess& process,
                           std::optional<StackSampling::Recording> recording) {
  TRY(call.state.check_has_processes());
  StackSampling sampling{.pid = static_cast<std::uint32_t>(process.pid),
                         .recording = std::move(recording)};
  TRY_ASSIGN(sampling.native_frames, call.flag("native"));
  TRY_ASSIGN(sampling.subprocesses, call.flag("subprocesses"));
  return call.state.sample_process(process.node_id, sampling, call.deadline);
}

Result<HttpResponse> stack(const Call& call) {
  TRY(call.state.check_has_processes());
  const std::string_view typed = find_field(call.query, "name_or_id").value_or(call.id);
  TRY_ASSIGN(const NodeProcess process, process_of_actor_or_task(call.state, typed, call.deadline));
  TRY_ASSIGN(const std::string text, sample(call, process, std::nullopt));
  JsonWriter out;
  out.begin_object()
      .key("node_id")
      .text(process.node_id)
      .key("pid")
      .integer(process.pid)
      .key("stack")
      .text(text);
  return HttpResponse{.body = out.end_object().take()};
}

Result<NodeProcess> process_of_worker(const Call& call) {
  const std::string_view node = call.text(call.text("node_id").empty() ? "ip" : "node_id");
  TRY_ASSIGN(const std::int64_t pid, call.integer("pid", 0, 1, 1 << 30));
  if (node.empty() || pid == 0) return invalid("give pid, and node_id or ip.");
  return process_on_node(call.state, node, pid, call.deadline);
}

Result<HttpResponse> profile_as_ray(bool of_task, bool records, const Call& call) {
  if (call.state.identity().dialect().has_profiling_switch &&
      !env_flag("RAY_DASHBOARD_ENABLE_PROFILING")) {
    return text_response(403,
                         "Profiling through the dashboard is off. Start the head with "
                         "RAY_DASHBOARD_ENABLE_PROFILING=1, or use `rayscope stack`.\n");
  }
  TRY_ASSIGN(const NodeProcess process,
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
