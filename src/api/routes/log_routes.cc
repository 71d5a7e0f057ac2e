// Logs, in /api/v1 and as Ray's clients ask for them.

#include <re2/re2.h>

#include <limits>

#include "api/answer_json.h"
#include "api/routes/route_lists.h"
#include "base/text.h"
#include "base/units.h"
#include "logs/log_search.h"
#include "state/logs/log_following.h"
#include "state/logs/log_window.h"

namespace rayscope {
namespace {

constexpr std::int64_t kLargest = std::numeric_limits<std::int32_t>::max();
constexpr Parameter kNode{"node", "string", "A node's id, name or address."};

// Sorts a file into Ray's categories: the first whose text the name contains, and whose ending it
// has.
std::string_view kind_of(std::string_view name) {
  constexpr std::array<std::array<std::string_view, 3>, 10> kKinds = {
      {{"worker", ".out", "worker_out"},
       {"worker", ".err", "worker_err"},
       {"core-worker", ".log", "core_worker"},
       {"core-driver", ".log", "driver"},
       {"raylet.", "", "raylet"},
       {"gcs_server.", "", "gcs_server"},
       {"log_monitor", "", "internal"},
       {"monitor", "", "autoscaler"},
       {"agent.", "", "agent"},
       {"dashboard.", "", "dashboard"}}};
  for (const auto& [part, ending, kind] : kKinds) {
    if (name.find(part) != std::string_view::npos && name.ends_with(ending)) return kind;
  }
  return "internal";
}

void write_by_kind(JsonWriter& out, const std::vector<std::string>& names, bool with_jobs) {
  std::map<std::string_view, std::vector<std::string_view>> kinds;
  for (const std::string& name : names) {
    const bool is_job =
        with_jobs && (name.starts_with("job-driver-") || name.starts_with("driver-"));
    kinds[is_job ? "job" : kind_of(name)].push_back(name);
  }
  out.begin_object();
  for (const auto& [kind, files] : kinds) out.key(kind).texts(files);
  out.end_object();
}

Result<std::optional<std::int64_t>> optional_number(const Call& call, std::string_view name) {
  if (call.text(name).empty()) return std::optional<std::int64_t>();
  TRY_ASSIGN(const std::int64_t number, call.integer(name, 0, 0, kLargest));
  return std::optional(number);
}

// If a chunk ends inside an escape sequence, `held` keeps that part for the next chunk.
std::string without_colours(std::string& held, std::string_view data) {
  static const RE2 kColour("\x1b\\[[0-9;]*m", RE2::Latin1);
  std::string text = std::exchange(held, "").append(data);
  RE2::GlobalReplace(&text, kColour, "");
  const std::size_t escape = text.rfind('\x1b');
  if (escape != std::string::npos && text.size() - escape < 32 &&
      text.find_first_not_of("[0123456789;", escape + 1) == std::string::npos) {
    held = text.substr(escape);
    text.resize(escape);
  }
  return text;
}

// `ends_with_subject` stops following when the job, actor or task ends. Ray's own routes never
// stop.
Result<HttpResponse> stream_log(const Call& call, const LogRequest& request, bool strips_colours,
                                bool ends_with_subject) {
  LogFinder finder(call.state, call.deadline);
  const Millis patience = time_left(call.deadline);
  TRY_ASSIGN(auto parts, finder.locate(request));
  HttpResponse response = streamed_answer("text/plain; charset=utf-8", finder.notes());
  response.stream = [&state = call.state, request, parts = std::move(parts), patience,
                     ends_with_subject, strips_colours](BodyStream& body) -> Status {
    std::string held;
    const auto write = [&](std::string_view data) {
      return strips_colours ? body.write(without_colours(held, data)) : body.write(data);
    };
    const auto has_left = [&] { return body.client_has_left(); };
    if (request.follow && ends_with_subject) {
      TRY(follow_to_the_end(state, request, parts, patience, write, has_left));
    } else {
      for (const LogPart& part : parts) TRY(state.logs().read(part, patience, write, has_left));
    }
    return body.write(held);
  };
  return response;
}

Result<HttpResponse> list_logs(const Call& call) {
  LogFinder finder(call.state, call.deadline);
  TRY_ASSIGN(auto listed, finder.list(std::string(call.text("node")),
                                      call.text("glob").empty() ? "**/*" : call.text("glob")));
  JsonWriter out;
  out.begin_object().key("nodes").begin_array();
  for (NodeFiles& files : listed) {
    std::erase_if(files.names, [](const std::string& name) { return name.ends_with('/'); });
    out.begin_object()
        .key("node_id")
        .text(files.node.id)
        .key("node_ip")
        .text(files.node.ip)
        .key("recorded")
        .boolean(files.recorded);
    write_by_kind(out.key("files"), files.names, true);
    out.end_object();
  }
  return finish_answer(out.end_array(), finder.notes());
}

Result<LogRequest> named_log(const Call& call) {
  const auto text = [&](std::string_view name) { return std::string(call.text(name)); };
  LogRequest request{.node = text("node"),
                     .actor = text("actor"),
                     .task = text("task"),
                     .job = text("job"),
                     .worker = text("worker"),
                     .file = text("file"),
                     .kind = text("kind"),
                     .name = text("name")};
  TRY_ASSIGN(request.attempt, optional_number(call, "attempt"));
  TRY_ASSIGN(request.pid, optional_number(call, "pid"));
  TRY_ASSIGN(request.err, call.flag("err"));
  return request;
}

Result<HttpResponse> read(const Call& call) {
  TRY_ASSIGN(LogRequest request, named_log(call));
  TRY_ASSIGN(request.follow, call.flag("follow"));
  TRY_ASSIGN(request.tail, call.integer("tail", -1, -1, kLargest));
  TRY_ASSIGN(const bool plain, call.flag("strip_colors"));
  if (const std::string_view since = call.text("since"); !since.empty()) {
    TRY_ASSIGN(const std::int64_t latest_ms, call.state.latest_ms());
    const auto length_ms = parse_duration_ms(since);
    const auto time = parse_time_span(since, unix_ms(), latest_ms);
    if (!length_ms && !time) {
      return invalid("since takes a duration such as 10m, or a time such as 03:12, not {}.",
                     quote(since));
    }
    const double since_ms =
        time ? static_cast<double>(time->first_ms) : static_cast<double>(latest_ms) - *length_ms;
    request.since_ms = static_cast<std::int64_t>(std::max(1.0, since_ms));
  }
  return stream_log(call, request, plain, true);
}

Result<LogWindow> chosen_window(const Call& call, LogWindows windows) {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 50;
  std::string_view way;
  for (const std::string_view name : {"start", "near", "end", "line", "at"}) {
    if (!find_field(call.query, name)) continue;
    if (!way.empty()) return invalid("give {} or {}, not both.", way, name);
    way = name;
  }
  if (way.empty()) return windows.last();
  LogPlace place{.part = std::string(call.text("part"))};
  TRY_ASSIGN(place.position, call.integer(way, 0, way == "line" ? 1 : 0, kFarthest));
  if (!call.text("check").empty()) {
    TRY_ASSIGN(place.check, call.integer("check", 0, 0, kFarthest));
  }
  if (way == "line") return windows.starting_at_line(place.position);
  if (way == "near") return windows.starting_near(place.position);
  if (way == "at") return windows.starting_at_match(place.position, place.check);
  return way == "end" ? windows.ending_at(place) : windows.starting_at(place);
}

Result<HttpResponse> window(const Call& call) {
  TRY_ASSIGN(LogRequest request, named_log(call));
  request.with_backups = false;  // positions, and the line numbers of a search, are of one file
  request.suggests_commands = false;
  LogFinder finder(call.state, call.deadline);
  TRY_ASSIGN(const auto parts, finder.locate(request));
  TRY_ASSIGN(const LogWindow found, chosen_window(call, {call.state.logs(), parts, call.deadline}));
  JsonWriter out;
  out.begin_object().key("text").text(found.text).key("start").integer(found.start);
  out.key("end").integer(found.end).key("size").integer(found.size);
  out.key("part").text(found.part).key("part_start").integer(found.part_start);
  out.key("start_check").integer(found.start_check).key("end_check").integer(found.end_check);
  out.key("gap").boolean(found.is_gap).key("last").boolean(found.is_last);
  out.key("displaced").boolean(found.is_displaced);
  return finish_answer(out.key("out_of_reach").boolean(found.is_out_of_reach), finder.notes());
}

Result<std::string> pattern_to_find(const Call& call) {
  const std::string typed(call.text("pattern"));
  if (typed.empty()) return invalid("give a regular expression to search for.");
  TRY_ASSIGN(const bool any_case, call.flag("ignore_case"));
  TRY_ASSIGN(const bool is_literal, call.flag("literal"));
  // Checked alone, so that an error quotes only what was typed.
  if (!is_literal) TRY(search_logs({typed}, {}, {}, call.deadline));
  return (any_case ? "(?i)" : "") + (is_literal ? RE2::QuoteMeta(typed) : typed);
}

Result<HttpResponse> grep(const Call& call) {
  LogSearch search{.globs = {std::string(call.text("glob").empty() ? "**/*" : call.text("glob"))}};
  TRY_ASSIGN(search.pattern, pattern_to_find(call));
  TRY_ASSIGN(search.max_matches, call.integer("limit", 1000, 1, kMaxLogMatches));
  LogFinder finder(call.state, call.deadline);
  TRY_ASSIGN(const LogMatches matches, finder.search({.node = std::string(call.text("node")),
                                                      .actor = std::string(call.text("actor")),
                                                      .job = std::string(call.text("job"))},
                                                     search));
  JsonWriter out;
  out.begin_object().key("matches").begin_array();
  for (const LogMatch& match : matches.found) {
    out.begin_object().key("node_id").text(match.node_id).key("file").text(match.file);
    out.key("line_number");
    match.line_number > 0 ? out.integer(match.line_number) : out.null();
    out.key("text").text(match.text).key("offset").integer(match.offset);
    out.key("check").integer(match.check).end_object();
  }
  return finish_answer(out.end_array().key("capped").boolean(matches.capped), finder.notes());
}

std::string rays_node(const Call& call) {
  return std::string(call.text(call.text("node_id").empty() ? "node_ip" : "node_id"));
}

Result<HttpResponse> list_as_ray(const Call& call) {
  if (rays_node(call).empty()) return invalid("give node_id or node_ip.");
  TRY_ASSIGN(const auto listed,
             LogFinder(call.state, call.deadline)
                 .list(rays_node(call), call.text("glob").empty() ? "*" : call.text("glob")));
  JsonWriter out;
  write_by_kind(out, listed.front().names, false);
  return ray_envelope(out.take());
}

Result<HttpResponse> read_as_ray(bool follow, const Call& call) {
  const auto text = [&](std::string_view name) { return std::string(call.text(name)); };
  if (!text("suffix").empty() && text("suffix") != "out" && text("suffix") != "err")
    return invalid("suffix takes out or err, not {}.", quote(text("suffix")));
  LogRequest request{.node = rays_node(call),
                     .actor = text("actor_id"),
                     .task = text("task_id"),
                     .job = text("submission_id"),
                     .file = text("filename"),
                     .err = text("suffix") == "err",
                     .follow = follow,
                     .with_backups = text("filename").empty()};
  TRY_ASSIGN(request.attempt, call.integer("attempt_number", 0, 0, kLargest));
  TRY_ASSIGN(request.pid, optional_number(call, "pid"));
  TRY_ASSIGN(request.tail, call.integer("lines", 1000, -1, kLargest));
  if (request.tail == 0) request.tail = 1000;
  TRY_ASSIGN(const bool plain, call.flag("filter_ansi_code"));
  TRY_ASSIGN(HttpResponse response, stream_log(call, request, plain, false));
  const std::string download =
      text("download_filename").empty() ? "file.txt" : percent_encode(text("download_filename"));
  response.headers.emplace_back("Content-Disposition",
                                fmt::format("attachment; filename=\"{}\"", download));
  return response;
}

}  // namespace

void add_log_routes(std::vector<Route>& routes) {
  constexpr Parameter kActor{"actor", "string",
                             "An actor's id or name. Its earlier lives are included."};
  constexpr Parameter kJob{"job", "string", "A job's id or submission id."};
  constexpr Parameter kGlob{"glob", "string", "Only the files that match; **/* by default."};
  routes.push_back(
      {"/api/v1/logs", "Lists log files by node and kind.", list_logs, {kNode, kGlob}});
  const auto naming_a_log = [&](std::vector<Parameter> more) {
    more.insert(more.begin(),
                {kNode,
                 kActor,
                 kJob,
                 {"task", "string", "A task's id."},
                 {"attempt", "integer", "Its attempt; the latest by default."},
                 {"worker", "string", "A worker's id."},
                 {"pid", "integer", "A worker's process id."},
                 {"file", "string", "A file's name, on the head by default."},
                 {"name", "string", "A dataset, deployment, run or the like."},
                 {"kind", "string", "Which of those it is, if the name could be several."},
                 {"err", "boolean", "Gives stderr instead of stdout."}});
    return more;
  };
  routes.push_back(
      {.path = "/api/v1/logs/read",
       .help = "The bytes of one log. Warnings come in the header X-Rayscope-Notes.",
       .handle = read,
       .parameters = naming_a_log(
           {{"tail", "integer", "Only the last lines; -1, the default, gives all."},
            {"since", "string",
             "Only what was written from this time on, such as 03:12, or in the last 10m. It "
             "needs a recording."},
            {"follow", "boolean", "Goes on until the job, actor, task or worker ends."},
            {"strip_colors", "boolean", "Leaves out colour codes."}}),
       .content_type = "text/plain"});
  routes.push_back(
      {"/api/v1/logs/window", "About 32 KiB of one log, and its size. Its end by default.", window,
       naming_a_log({{"start", "integer", "From this byte: the `end` of the window before."},
                     {"end", "integer", "Up to this byte: the `start` of the window after."},
                     {"near", "integer", "From the first line that starts at or after this byte."},
                     {"line", "integer", "From this line, as a search numbers them."},
                     {"at", "integer", "From this byte: the `offset` of a search's match."},
                     {"part", "string",
                      "The `part` of the window before or after. `start` and `end` then count from "
                      "its `part_start`, which may have moved since."},
                     {"check", "integer",
                      "That window's `end_check` or `start_check`, or the match's `check`."}})});
  routes.push_back({"/api/v1/logs/grep",
                    "Searches the logs of every node.",
                    grep,
                    {{"pattern", "string", "A regular expression, in RE2's syntax."},
                     {"ignore_case", "boolean", "Matches in any letter case."},
                     {"literal", "boolean", "Takes the pattern as plain text."},
                     kNode,
                     kActor,
                     kJob,
                     kGlob,
                     {"limit", "integer", "The most matches: 1,000 by default, at most 10,000."}}});
  routes.push_back({"/api/v0/logs", "Ray's list of logs.", list_as_ray});
  routes.push_back(
      {"/api/v0/logs/file", "Ray's log download.", std::bind_front(read_as_ray, false)});
  routes.push_back(
      {"/api/v0/logs/stream", "Ray's followed log.", std::bind_front(read_as_ray, true)});
}

}  // namespace rayscope
