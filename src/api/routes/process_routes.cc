// The routes that look into many processes at once.

#include "analysis/flame_graph.h"
#include "analysis/process_groups.h"
#include "analysis/stack_groups.h"
#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "base/units.h"
#include "model/stack_reading.h"

namespace rayscope {
namespace {

constexpr std::int64_t kLongestProfileSeconds = 600;
constexpr Millis kProfileSlack = 20s;
constexpr std::size_t kMaxFlameBoxes = 20'000;

const std::vector<Parameter> kChoiceParameters = {
    {"job", "string", "The driver and the workers of this job."},
    {"class", "string", "The actors of this class, or the running tasks of this name."},
    {"actor", "string", "This actor."},
    {"worker", "string", "This worker."},
    {"driver", "string", "The driver of this job."},
    {"name", "string", "The workers of this dataset, deployment, run or the like."},
    {"kind", "string", "Which of those it is, if the name could be several."},
    {"node", "string", "Only on this node."},
    {"pid", "integer", "The process with this pid."}};

Result<Answer<std::vector<ChosenProcess>>> chosen_by(const Call& call) {
  const auto text = [&](std::string_view name) { return std::string(call.text(name)); };
  TRY_ASSIGN(const std::int64_t pid, call.integer("pid", 0, 1, 1 << 30));
  return choose_processes(call.state,
                          {text("job"), text("class"), text("actor"), text("worker"),
                           text("driver"), text("node"), pid, text("name"), text("kind")},
                          call.deadline);
}

std::vector<StackRequest> requests_for(const std::vector<ChosenProcess>& processes) {
  std::vector<StackRequest> requests;
  for (const ChosenProcess& process : processes) requests.push_back(process.request);
  return requests;
}

// Fails if no process gave anything.
template <typename Outcome>
Status note_outcomes(const std::vector<ChosenProcess>& processes,
                     const std::vector<Outcome>& outcomes, bool has_any, Notes& notes) {
  std::vector<std::string> problems;
  for (const Outcome& outcome : outcomes) problems.push_back(outcome.problem);
  note_problems(processes, problems, notes);
  if (has_any || std::ranges::count(problems, "") > 0) return {};
  return Error{ErrorKind::Unavailable,
               notes.unreachable.empty() ? "none of them runs Python." : notes.unreachable.back()};
}

void write_stack_group(JsonWriter& out, const StackGroup& group) {
  out.begin_object()
      .key("count")
      .integer(std::ssize(group.processes))
      .key("label")
      .text(group.label);
  out.key("doing").text(group.doing).key("taken_ms").integer(group.taken_ms);
  out.key("processes").begin_array();
  for (const ChosenProcess* process : group.processes) {
    out.begin_object()
        .key("node_id")
        .text(process->request.node_id)
        .key("pid")
        .integer(process->request.pid);
    out.key("label")
        .text(process->label)
        .key("actor_id")
        .text(process->actor_id)
        .key("actor_name")
        .text(process->actor_name)
        .key("worker_id")
        .text(process->worker_id)
        .end_object();
  }
  out.end_array().key("threads").begin_array();
  for (const ThreadStack* thread : group.threads) {
    out.begin_object()
        .key("name")
        .text(thread->name)
        .key("report")
        .texts(frames_for_report(*thread));
    write_frames(out.key("frames"), thread->frames);
    out.end_object();
  }
  out.end_array().end_object();
}

Result<HttpResponse> folded_stacks(const Call& call) {
  TRY_ASSIGN(auto chosen, chosen_by(call));
  const std::vector<ProcessStack> stacks =
      call.state.stacks(requests_for(chosen.content), call.deadline);
  const std::vector<StackGroup> groups = fold_stacks(chosen.content, stacks);
  if (groups.empty() && !call.state.is_live())
    return Error{ErrorKind::NotFound, "the recording's last check took no stack of them."};
  TRY(note_outcomes(chosen.content, stacks, !groups.empty(), chosen.notes));
  JsonWriter out;
  out.begin_object().key("summary").text(summarize_stacks(groups)).key("groups").begin_array();
  for (const StackGroup& group : groups) write_stack_group(out, group);
  return finish_answer(out.end_array(), chosen.notes);
}

struct TakenProfile {
  FlameGraph graph;
  std::int64_t processes = 0;
  std::int64_t seconds = 0;
  Notes notes;
};

Result<TakenProfile> take_profile(const Call& call) {
  const Result<Millis> duration =
      parse_timeout(call.text("duration").empty() ? "10" : call.text("duration"));
  if (!duration || *duration > std::chrono::seconds(kLongestProfileSeconds))
    return invalid("a profile lasts from 1s to {}s, not {}.", kLongestProfileSeconds,
                   quote(call.text("duration")));
  ProfileRequest request{.seconds = std::chrono::ceil<std::chrono::seconds>(*duration).count()};
  TRY_ASSIGN(request.idle_threads, call.flag("idle"));
  TRY(call.state.check_has_processes());
  TRY_ASSIGN(auto chosen, chosen_by(call));
  request.processes = requests_for(chosen.content);
  const std::vector<ProcessProfile> profiles =
      call.state.profile(request, after(std::chrono::seconds(request.seconds) + kProfileSlack));
  FlameGraph graph;
  for (std::size_t i = 0; i < profiles.size(); ++i)
    graph.add(chosen.content[i].label, profiles[i].samples);
  TRY(note_outcomes(chosen.content, profiles, !graph.empty(), chosen.notes));
  return TakenProfile{std::move(graph), std::ssize(profiles), request.seconds,
                      std::move(chosen.notes)};
}

Result<HttpResponse> profile_file(const Call& call) {
  constexpr std::array<std::string_view, 2> kFormats = {"speedscope", "svg"};
  const std::string format =
      to_lower(call.text("format").empty() ? kFormats[0] : call.text("format"));
  if (std::ranges::count(kFormats, format) == 0)
    return invalid("{} is not a profile's format. {}", quote(format), suggest(format, kFormats));
  TRY_ASSIGN(TakenProfile taken, take_profile(call));
  const FlameGraph& graph = taken.graph;
  if (graph.empty())
    taken.notes.warnings.emplace_back(
        "No Python code ran during the profile. The option `idle` includes the threads that wait.");
  const std::string title = fmt::format("{} processes for {}s, until {}", taken.processes,
                                        taken.seconds, format_local_time(unix_ms()));
  HttpResponse response =
      streamed_answer(format == "svg" ? "image/svg+xml" : "application/json", taken.notes);
  response.stream = [body = format == "svg" ? graph.to_svg(title) : graph.to_speedscope(title)](
                        BodyStream& stream) { return stream.write(body); };
  return response;
}

Result<HttpResponse> flame_graph(const Call& call) {
  TRY_ASSIGN(TakenProfile taken, take_profile(call));
  std::vector<FlameBox> boxes = taken.graph.boxes();
  const std::int64_t all_boxes = std::ssize(boxes);
  const double total_ms = boxes.empty() ? 0 : boxes.back().end_ms;
  keep_widest_boxes(boxes, kMaxFlameBoxes);
  if (std::ssize(boxes) < all_boxes) {
    taken.notes.warnings.push_back(fmt::format("The {} narrowest frames are left out.",
                                               format_count(all_boxes - std::ssize(boxes))));
  }
  JsonWriter out;
  out.begin_object().key("processes").integer(taken.processes).key("taken_ms").integer(unix_ms());
  out.key("duration_ms").integer(taken.seconds * 1000).key("total_ms").number(total_ms);
  out.key("boxes").begin_array();
  for (const FlameBox& box : boxes) {
    out.begin_object().key("name").text(*box.name);
    out.key("depth").integer(static_cast<std::int64_t>(box.depth));
    out.key("start_ms").number(box.start_ms).key("end_ms").number(box.end_ms).end_object();
  }
  return finish_answer(out.end_array(), taken.notes);
}

Result<HttpResponse> top(const Call& call) {
  TRY_ASSIGN(const Selection processes, call.filters(Resource::Processes));
  TRY_ASSIGN(const std::int64_t limit, call.integer("limit", kDefaultPageRows, 1, kMaxPageRows));
  TRY_ASSIGN(const auto answer,
             group_processes(call.state, processes,
                             to_lower(find_field(call.query, "by").value_or("actor")),
                             find_field(call.query, "sort").value_or("cpu"), call.deadline));
  JsonWriter out;
  out.begin_object().key("groups").begin_array();
  for (const ProcessGroup& group : answer.content | std::views::take(limit)) {
    out.begin_object().key("name").text(group.name).key("processes").integer(group.processes);
    group.pid != 0 ? out.key("pid").integer(group.pid) : out.key("pid").null();
    for (const auto& [key, id] : {std::pair("actor_id", group.actor_id),
                                  {"job_id", group.job_id},
                                  {"node_id", group.node_id}})
      id.empty() ? out.key(key).null() : out.key(key).text(id);
    for (std::size_t i = 0; i < kSummedFigures.size(); ++i) {
      const std::optional<std::int64_t> figure = group.figures.at(i);
      figure ? out.key(kSummedFigures.at(i)).integer(*figure)
             : out.key(kSummedFigures.at(i)).null();
    }
    out.end_object();
  }
  out.end_array()
      .key("matched")
      .integer(std::ssize(answer.content))
      .key("processes")
      .integer(answer.total);
  return finish_answer(out, answer.notes);
}

}  // namespace

void add_process_routes(std::vector<Route>& routes) {
  routes.push_back({"/api/v1/stacks",
                    "The Python stacks of the chosen processes, or of all, with equal ones folded. "
                    "A recording has those that its last check took.",
                    folded_stacks, kChoiceParameters});
  std::vector<Parameter> of_profile = kChoiceParameters;
  of_profile.insert(of_profile.end(),
                    {{"duration", "string", "Seconds, or a duration. 10 by default."},
                     {"idle", "boolean", "Includes the threads that wait."}});
  routes.push_back({"/api/v1/flame_graph",
                    "A profile as /api/v1/profile takes it, as boxes to draw.", flame_graph,
                    of_profile});
  of_profile.push_back({"format", "string", "speedscope, the default, or svg."});
  routes.push_back({"/api/v1/profile", "One flame graph of the chosen processes, or of all.",
                    profile_file, of_profile});
  routes.push_back({"/api/v1/top",
                    "What the live processes use, added up by group.",
                    top,
                    {{"by", "string", "actor, the default, class, job, node or process."},
                     {"sort", "string", "The figure to sort by, descending. cpu by default."},
                     {"filter", "string", "A filter on processes. May repeat."},
                     {"limit", "integer", "The most groups to return. 100 by default."}}});
}

}  // namespace rayscope
