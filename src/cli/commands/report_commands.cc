// The commands report and diff.

#include <future>

#include "analysis/report/compare.h"
#include "api/route.h"
#include "archive/runs/archive.h"
#include "archive/runs/job_name.h"
#include "archive/runs/run_questions.h"
#include "base/text.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/document.h"
#include "cli/output/terminal.h"
#include "cli/output/time_report.h"

namespace rayscope {
namespace {

bool names_a_recording(std::string_view word) {
  return word == "latest" || word.starts_with("session_") || word.ends_with(".rayscope") ||
         word.find('/') != std::string_view::npos;
}

struct NamedJob {
  std::string recording;  // empty for the cluster or the recording that the options name
  std::string job;        // empty for the latest
};

// `subject` is JOB, RECORDING or RECORDING:JOB.
NamedJob named_job(const std::string& subject) {
  const std::size_t colon = subject.rfind(':');
  if (colon != std::string::npos && names_a_recording(subject.substr(0, colon)) &&
      !names_a_recording(subject.substr(colon + 1)))
    return {subject.substr(0, colon), subject.substr(colon + 1)};
  return names_a_recording(subject) ? NamedJob{subject, ""} : NamedJob{"", subject};
}

Result<ApiClient> connect_to_job(const Arguments& arguments, const NamedJob& named) {
  if (named.recording.empty()) return connect(arguments);
  Arguments source;
  source.add("--history", named.recording);
  source.add("--timeout", arguments.get("--timeout"));
  return connect(source);
}

Result<std::future<Result<Json>>> ask_for_report(const Arguments& arguments,
                                                 const NamedJob& named) {
  TRY_ASSIGN(ApiClient connected, connect_to_job(arguments, named));
  return std::async(std::launch::async, [client = std::move(connected), job = named.job] {
    return client.get("/api/v1/report", {{"job", job}});
  });
}

// Looks in --archive, or else beside the job's own run, or else in the usual archive.
Result<NamedJob> last_good_run_before(const Arguments& arguments, const NamedJob& named,
                                      const Json& its_report) {
  TRY_ASSIGN(const Millis timeout, parse_timeout(arguments.get("--timeout")));
  TRY_ASSIGN(const ApiClient client, connect_to_job(arguments, named));
  const std::string_view id = text_of(member(member(its_report, "job"), "job_id"));
  TRY_ASSIGN(const Json found, client.get("/api/v1/jobs/" + percent_encode(id)));
  const Json& row = elements(member(found, "rows")).at(0);
  const RunJob job{.name = job_name(text_of(member(row, "entrypoint")), member(row, "metadata"),
                                    text_of(member(row, "submission_id"))),
                   .start_ms = integer_of(member(row, "start_time")).value_or(0)};
  const std::string run = named.recording.empty() ? arguments.get("--history") : named.recording;
  const std::size_t slash = run.rfind('/');
  const std::string beside = slash != std::string::npos ? run.substr(0, slash) : "";
  TRY_ASSIGN(const auto archive, Archive::open(arguments.get("--archive", beside)));
  TRY_ASSIGN(const auto list, archive->list(after(timeout)));
  TRY_ASSIGN(const JobOfRun good, last_good_run(*list, job));
  if (!list->why_partial.empty()) print_note("warning", list->why_partial);
  print_note("note", fmt::format("A is the last good run of {}: {}:{}", quote(job.name),
                                 good.run->url, good.job->id()));
  return NamedJob{good.run->url, good.job->id()};
}

Result<std::pair<Json, Json>> reports_to_compare(const Arguments& arguments) {
  if (arguments.get("a").empty() || (arguments.has("b") && arguments.get("b").empty()))
    return invalid("name two jobs or recordings, or one to compare with its last good run.");
  const NamedJob first = named_job(arguments.get("a"));
  TRY_ASSIGN(auto asked_first, ask_for_report(arguments, first));
  if (arguments.has("b")) {
    TRY_ASSIGN(auto asked_b, ask_for_report(arguments, named_job(arguments.get("b"))));
    TRY_ASSIGN(Json a, asked_first.get());
    TRY_ASSIGN(Json b, asked_b.get());
    return std::pair(std::move(a), std::move(b));
  }
  TRY_ASSIGN(Json b, asked_first.get());
  TRY_ASSIGN(const NamedJob good, last_good_run_before(arguments, first, b));
  TRY_ASSIGN(auto asked_good, ask_for_report(arguments, good));
  TRY_ASSIGN(Json a, asked_good.get());
  return std::pair(std::move(a), std::move(b));
}

Result<int> report(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), job_report_text));
  TRY_ASSIGN(auto asked,
             ask_for_report(arguments, named_job(arguments.get("job", arguments.get("--job")))));
  TRY_ASSIGN(const Json answer, asked.get());
  print_out(render(answer));
  print_notes(answer);
  return 0;
}

Result<int> diff(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), job_diff_text));
  TRY_ASSIGN(const auto reports, reports_to_compare(arguments));
  const auto& [a, b] = reports;
  boost::json::object answer = compare_reports(a, b);
  boost::json::array warnings;
  for (const auto& [side, its_report] : {std::pair("A", &a), {"B", &b}}) {
    for (const Json& warning : elements(member(*its_report, "warnings")))
      warnings.emplace_back(fmt::format("{}: {}", side, text_of(warning)));
  }
  answer["warnings"] = std::move(warnings);
  print_out(render(answer));
  print_notes(answer);
  return 0;
}

}  // namespace

std::vector<Command> report_commands() {
  const Option format{"--format", "text, markdown, json or yaml."};
  constexpr auto kSingle = Option::Kind::Single;
  return {
      {"report", "Say where a job's wall time went, and what would save the most.",
       with_connection_options(
           {{"job", "Its id or submission id, or RECORDING:JOB. The latest job by default."},
            {"--job", ""},
            format}),
       report},
      {"diff", "Say why one run took longer than another.",
       with_connection_options(
           {{"a", "The run to compare with: JOB, RECORDING for its latest job, or RECORDING:JOB.",
             kSingle, true},
            {"b",
             "The run whose difference is explained, in the same form. Without it, the first is "
             "compared with its last good run."},
            {"--archive", "Where to look for the last good run. By default beside the run itself."},
            format}),
       diff}};
}

}  // namespace rayscope
