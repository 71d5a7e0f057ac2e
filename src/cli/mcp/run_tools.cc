// The tools across runs: runs, exceptions, job_history and diff_runs.

#include "api/archive_router.h"
#include "cli/mcp/tool.h"

namespace rayscope::mcp {
namespace {

constexpr std::string_view kLaterRows = "Narrow the question, or skip what you have by `offset`.";
constexpr std::size_t kPartsOfAListedRun = 3;

const ArchiveRoute& archive_route(std::string_view path) {
  const auto route = std::ranges::find(archive_routes(), path, &ArchiveRoute::path);
  if (route == archive_routes().end()) throw std::logic_error(fmt::format("no route {}", path));
  return *route;
}

// `id` stands for {id} in the path.
Result<boost::json::object> ask_archive(const ToolCall& call, std::string_view path,
                                        const std::string& id = "") {
  TRY_ASSIGN(const auto archive, call.connections.archive());
  const RunOpener open_run = std::bind_front(&Connections::open_run, &call.connections);
  const Deadline deadline = after(call.connections.timeout());
  TRY_ASSIGN(const HttpResponse response,
             archive_route(path).handle({*archive, open_run, call.query, id, deadline}));
  TRY_ASSIGN(const Json answer, parse_json(response.body));
  return members(answer);
}

Tool tool_across_runs(std::string name, std::string_view path,
                      std::function<Result<boost::json::object>(ToolCall&)> answer) {
  const ArchiveRoute& route = archive_route(path);
  return {std::move(name), route.help, inputs_of(route.parameters), std::move(answer),
          std::string(kLaterRows)};
}

// A tool takes a run by its name, so where it lies is of no use to a model.
void drop_places(boost::json::object& answer) {
  auto* rows = answer["rows"].if_array();
  if (rows == nullptr) return;
  for (Json& row : *rows) {
    for (const char* key : {"url", "path"}) row.as_object().erase(key);
    if (Json* latest = row.as_object().if_contains("latest")) latest->as_object().erase("url");
  }
}

void shorten_run(boost::json::object& run, std::size_t most_of_each) {
  // What is kept of a long list must not be only the jobs that went well.
  if (auto* jobs = run["jobs"].if_array()) {
    std::ranges::stable_partition(
        *jobs, [](const Json& job) { return member(job, "status") == "FAILED"; });
  }
  for (const std::string key : {"jobs", "findings", "exceptions"}) {
    std::int64_t left_out = integer_of(run[key + "_left_out"]).value_or(0);
    if (auto* parts = run[key].if_array(); parts != nullptr && parts->size() > most_of_each) {
      left_out += static_cast<std::int64_t>(parts->size() - most_of_each);
      parts->resize(most_of_each);
    }
    run[key + "_left_out"] = left_out > 0 ? Json(left_out) : Json();
  }
  run.erase("session_name");  // the start of its name
  if (integer_of(run["failures_not_read"]) == 0) run.erase("failures_not_read");
}

Result<boost::json::object> ask_for_runs(ToolCall& call) {
  const bool is_one = !call.run.empty();
  TRY_ASSIGN(boost::json::object answer,
             ask_archive(call, is_one ? "/api/v1/runs/{id}" : "/api/v1/runs", call.run));
  drop_places(answer);
  for (Json& run : answer["rows"].as_array())
    shorten_run(run.as_object(), is_one ? SIZE_MAX : kPartsOfAListedRun);
  return answer;
}

Result<boost::json::object> ask_for_job_history(ToolCall& call) {
  TRY_ASSIGN(
      boost::json::object answer,
      ask_archive(call, find_field(call.query, "job") ? "/api/v1/job_runs" : "/api/v1/jobs"));
  drop_places(answer);
  return answer;
}

Result<boost::json::object> compare_runs(ToolCall& call) {
  for (auto& [name, value] : call.query) {
    if (name != "a" && name != "b") continue;
    TRY_ASSIGN(value, call.connections.name_of_run(value));
  }
  return ask_archive(call, "/api/v1/diff");
}

}  // namespace

std::vector<Tool> run_tools() {
  // `runs` explains all of the filter. The others keep the parts that suit their question.
  const std::vector<std::string_view> rare_filters = {"state", "until", "finding", "text"};
  Tool diff = tool_across_runs("diff_runs", "/api/v1/diff", compare_runs);
  diff.for_the_rest = "`report` has more on each job.";
  return {tool_across_runs("runs", "/api/v1/runs", ask_for_runs)
              .saying("A run is one cluster's life, ended or live.")
              .with({.name = "run", .help = "Gives only this run, with all its jobs and findings."})
              .with_limit(10),
          tool_across_runs("exceptions", "/api/v1/exceptions",
                           [](ToolCall& call) { return ask_archive(call, "/api/v1/exceptions"); })
              .without(rare_filters)
              .with_limit(10),
          tool_across_runs("job_history", "/api/v1/job_runs", ask_for_job_history)
              .saying("Without `job`, it names the jobs of all runs instead.")
              .without(rare_filters)
              .without({"exception", "outcome"})
              .with_limit(20),
          std::move(diff).requiring("b")};
}

}  // namespace rayscope::mcp
