// The commands report and diff.

#include <future>

#include "analysis/report/compare.h"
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

// `subject` is JOB, RECORDING or RECORDING:JOB.
Result<std::future<Result<Json>>> ask_for_report(const Arguments& arguments,
                                                 const std::string& subject) {
  const std::size_t colon = subject.rfind(':');
  const bool has_both = colon != std::string::npos && names_a_recording(subject.substr(0, colon)) &&
                        !names_a_recording(subject.substr(colon + 1));
  Arguments source = arguments;
  std::string job = subject;
  if (has_both || names_a_recording(subject)) {
    source = {};
    source.add("--history", has_both ? subject.substr(0, colon) : subject);
    source.add("--timeout", arguments.get("--timeout"));
    job = has_both ? subject.substr(colon + 1) : "";
  }
  TRY_ASSIGN(ApiClient connected, connect(source));
  return std::async(std::launch::async, [client = std::move(connected), job] {
    return client.get("/api/v1/report", {{"job", job}});
  });
}

Result<int> report(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), job_report_text));
  TRY_ASSIGN(auto asked, ask_for_report(arguments, arguments.get("job", arguments.get("--job"))));
  TRY_ASSIGN(const Json answer, asked.get());
  print_out(render(answer));
  print_notes(answer);
  return 0;
}

Result<int> diff(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), job_diff_text));
  if (arguments.get("a").empty() || arguments.get("b").empty())
    return invalid("name two jobs or recordings.");
  TRY_ASSIGN(auto asked_a, ask_for_report(arguments, arguments.get("a")));
  TRY_ASSIGN(auto asked_b, ask_for_report(arguments, arguments.get("b")));
  TRY_ASSIGN(const Json a, asked_a.get());
  TRY_ASSIGN(const Json b, asked_b.get());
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
            {"b", "The run whose difference is explained, in the same form.", kSingle, true},
            format}),
       diff}};
}

}  // namespace rayscope
