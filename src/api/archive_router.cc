#include "api/archive_router.h"

#include <future>

#include "analysis/report/compare.h"
#include "api/openapi.h"
#include "api/router.h"
#include "api/routing.h"
#include "archive/runs/run_questions.h"
#include "base/text.h"
#include "base/version.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMostArchiveRows = 1000;

HttpResponse object_response(const boost::json::object& answer) {
  return {.body = to_json(answer)};
}

Result<HttpResponse> about_archive(const ArchiveCall& call) {
  return object_response({{"url", call.archive.url()}, {"rayscope_version", rayscope_version()}});
}

using RunQuestion = boost::json::object (*)(const RunList&, const RunQuery&);

Result<HttpResponse> ask_across_runs(const ArchiveCall& call, RunQuestion question) {
  RunQuery query;
  TRY_ASSIGN(query.filter, parse_run_filter(call.query));
  TRY_ASSIGN(query.limit, integer_parameter(call.query, "limit", 100, 0, kMostArchiveRows));
  TRY_ASSIGN(query.offset, integer_parameter(call.query, "offset", 0, 0, 1'000'000'000));
  TRY_ASSIGN(const auto list, call.archive.list(call.deadline));
  return object_response(question(*list, query));
}

ArchiveRoute question_route(std::string path, std::string help, RunQuestion question) {
  std::vector<Parameter> parameters;
  parameters.reserve(kRunFilterKeys.size() + 2);
  for (const auto& [name, its_help] : kRunFilterKeys)
    parameters.push_back({name, "string", its_help});
  parameters.push_back({"limit", "integer", "How many rows: 100 by default, and at most 1,000."});
  parameters.push_back({"offset", "integer", "How many rows to skip."});
  return {std::move(path), std::move(help),
          [question](const ArchiveCall& call) { return ask_across_runs(call, question); },
          std::move(parameters)};
}

Result<std::shared_ptr<const ListedRun>> listed_run(const RunList& list, std::string_view name) {
  const auto found = std::ranges::find(list.runs, name, &ListedRun::name);
  if (found != list.runs.end()) return *found;
  if (list.why_partial.empty())
    return fail(ErrorKind::NotFound, "{} has no run {}.", list.archive, quote(name));
  return fail(ErrorKind::Unavailable, "the run {} is not among those that could be listed: {}",
              quote(name), list.why_partial);
}

Result<HttpResponse> one_run(const ArchiveCall& call) {
  TRY_ASSIGN(const auto list, call.archive.list(call.deadline));
  TRY_ASSIGN(auto run, listed_run(*list, call.id));
  boost::json::object answer =
      list_runs({list->archive, {std::move(run)}, list->listed_ms, 0, list->why_partial}, {});
  answer["total"] = std::ssize(list->runs) + list->not_read;
  return object_response(answer);
}

// One side of a diff.
struct ChosenJob {
  const ListedRun* run = nullptr;
  std::string id;
};

Result<ChosenJob> chosen_job(const RunList& list, std::string_view run_name, std::string_view job) {
  TRY_ASSIGN(const auto run, listed_run(list, run_name));
  const auto found = find_job(*run, job);
  if (found) return ChosenJob{run.get(), found->job->id()};
  // The run itself knows the jobs for which its summary had no room.
  if (run->summary.jobs_left_out > 0 && !job.empty()) return ChosenJob{run.get(), std::string(job)};
  return found.error();
}

Result<ChosenJob> job_to_compare_with(const ArchiveCall& call, const RunList& list,
                                      const ChosenJob& b) {
  if (!call.text("a").empty()) return chosen_job(list, call.text("a"), call.text("a_job"));
  if (!call.text("a_job").empty()) return invalid("a_job needs its run, as a.");
  TRY_ASSIGN(const JobOfRun summarized, find_job(*b.run, b.id));
  TRY_ASSIGN(const JobOfRun good, last_good_run(list, *summarized.job));
  return ChosenJob{good.run, good.job->id()};
}

// Asks the run's own route, which limits how many reports are made at once.
Result<Json> report_of_chosen(const ArchiveCall& call, const ChosenJob& job) {
  TRY_ASSIGN(const auto state, call.open_run(job.run->name, call.deadline));
  const std::string timeout = fmt::format("{}ms", std::max(1ms, time_left(call.deadline)).count());
  const HttpResponse response = answer_api(
      *state, {.target = make_target("/api/v1/report", {{"job", job.id}, {"timeout", timeout}})});
  if (response.status == 200) return parse_json(response.body);
  const Error error = error_in(response);
  return fail(error.kind, "in the run {}, {}", quote(job.run->name), error.message);
}

// Adds which run a side is from, and what its report lacks.
void add_side(boost::json::object& diff, const char* side, const ListedRun& run,
              const Json& report) {
  boost::json::object& fields = diff.at(side).as_object();
  fields["run"] = run.name;
  fields["url"] = run.url;
  for (const Json& warning : elements(member(report, "warnings")))
    diff.at("warnings")
        .as_array()
        .emplace_back(fmt::format("{}: {}", to_upper(side), text_of(warning)));
  if (run.is_live()) {
    diff["age_ms"] =
        std::max(diff.at("age_ms").as_int64(), integer_of(member(report, "age_ms")).value_or(0));
  }
  if (member(report, "partial") == true) diff["partial"] = true;
  // Both may be reports of one run, which name the same losses.
  for (const auto& loss : members(member(report, "lost"))) {
    Json& count = diff.at("lost").as_object()[loss.key()];
    count = std::max(integer_of(count).value_or(0), integer_of(loss.value()).value_or(0));
  }
}

Result<HttpResponse> diff_across_runs(const ArchiveCall& call) {
  if (call.text("b").empty()) return invalid("give the run whose difference is explained, as b.");
  TRY_ASSIGN(const auto list, call.archive.list(call.deadline));
  TRY_ASSIGN(const ChosenJob b, chosen_job(*list, call.text("b"), call.text("b_job")));
  TRY_ASSIGN(const ChosenJob a, job_to_compare_with(call, *list, b));
  auto second = std::async(std::launch::async, [&] { return report_of_chosen(call, b); });
  TRY_ASSIGN(const Json of_a, report_of_chosen(call, a));
  TRY_ASSIGN(const Json of_b, second.get());

  boost::json::object diff = compare_reports(of_a, of_b);
  diff["age_ms"] = 0;
  const bool may_miss_a_later_one = call.text("a").empty() && !list->why_partial.empty();
  diff["partial"] = may_miss_a_later_one;
  diff["lost"].emplace_object();
  boost::json::array& warnings = diff["warnings"].emplace_array();
  if (may_miss_a_later_one)
    warnings.emplace_back("A may not be the last good run: " + list->why_partial);
  add_side(diff, "a", *a.run, of_a);
  add_side(diff, "b", *b.run, of_b);
  return object_response(diff);
}

Result<HttpResponse> dispatch_across_runs(Archive& archive, const RunOpener& open_run,
                                          const HttpRequest& request) {
  TRY_ASSIGN(const RequestTarget target, parse_target(request.target));
  std::vector<std::string_view> paths;
  for (const ArchiveRoute& route : archive_routes()) {
    paths.push_back(route.path);
    const auto id = match_path(route.path, target.segments);
    if (!id) continue;
    if (auto refusal = check_method(request, route.path)) return *std::move(refusal);
    TRY(check_parameters(route.path, route.parameters, target.query));
    TRY_ASSIGN(const Deadline deadline, deadline_in(target.query));
    return route.handle({archive, open_run, target.query, *id, deadline});
  }
  const bool is_of_one_run = std::ranges::any_of(all_routes(), [&](const Route& route) {
    return match_path(route.path, target.segments).has_value();
  });
  if (!is_of_one_run) return no_such_route(request, target, paths);
  return fail(ErrorKind::NotFound,
              "this server has many runs. Put /runs/RUN before {}; "
              "/api/v1/runs lists them.",
              quote(target.path()));
}

}  // namespace

const std::vector<ArchiveRoute>& archive_routes() {
  static const std::vector<ArchiveRoute> kRoutes = {
      {"/api/v1/archive", "The archive's URL, and the version of rayscope.", about_archive},
      question_route("/api/v1/runs",
                     "The runs, last seen first, with their outcome, its "
                     "cause, and their jobs, "
                     "findings and exceptions.",
                     list_runs),
      {"/api/v1/runs/{id}", "One run, by its whole name.", one_run},
      question_route("/api/v1/exceptions",
                     "Each distinct exception, with the runs in which it was seen.",
                     list_exceptions),
      question_route("/api/v1/jobs", "Each job by its name, with how often it ran and failed.",
                     list_jobs),
      question_route("/api/v1/job_runs",
                     "Each time that a job ran, with its duration and how far "
                     "that is from the "
                     "usual.",
                     list_job_runs),
      {"/api/v1/diff",
       "Why a job took longer than in another run, or than in its last good "
       "run.",
       diff_across_runs,
       {{"b", "string", "The run whose difference is explained."},
        {"b_job", "string", "The id or name of its job; the latest by default."},
        {"a", "string", "The run to compare with; by default, the last good run of that job."},
        {"a_job", "string", "The id or name of its job; the latest by default."}}},
      {"/api/v1/openapi.json", "This API as an OpenAPI document.",
       [](const ArchiveCall&) -> Result<HttpResponse> {
         return HttpResponse{.body = archive_openapi_document(archive_routes())};
       }}};
  return kRoutes;
}

HttpResponse answer_archive_api(Archive& archive, const RunOpener& open_run,
                                const HttpRequest& request) {
  Result<HttpResponse> response = dispatch_across_runs(archive, open_run, request);
  return response ? *std::move(response) : error_response(request.target, response.error());
}

}  // namespace rayscope
