#include "base/text.h"
#include "base/units.h"
#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/doctor_report.h"
#include "cli/output/document.h"
#include "cli/output/terminal.h"
#include "cli/watch.h"

namespace rayscope {
namespace {

Result<int> doctor(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), doctor_report));
  Fields query = {{"job", arguments.get("--job")},
                  {"ignore", join(arguments.all("--ignore"), ",")}};
  if (arguments.has("--at")) query.emplace_back("at", with_local_zone(arguments.get("--at")));
  return show_or_watch(arguments, [&](const ApiClient& client) -> Result<int> {
    TRY_ASSIGN(const Json answer, client.get("/api/v1/doctor", query));
    print_out(render(answer));
    return std::ranges::any_of(
               elements(member(answer, "findings")),
               [](const Json& finding) { return member(finding, "severity") != "info"; })
               ? 1
               : 0;
  });
}

Result<int> explain(const Arguments& arguments) {
  TRY_ASSIGN(const auto render, renderer(arguments.get("--format"), explanation_report));
  const std::vector<std::string> words = arguments.all("id");
  if (words.size() > 2)
    return invalid("explain one thing at a time: `rayscope explain [KIND] ID`.");
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  TRY_ASSIGN(const Json answer,
             client.get("/api/v1/explain/-", {{"name_or_id", words.back()},
                                              {"kind", words.size() > 1 ? words[0] : ""}}));
  print_out(render(answer));
  return 0;
}

}  // namespace

std::vector<Command> doctor_commands() {
  const Option format{"--format", "text, markdown, json or yaml."};
  return {
      {"doctor",
       "Say what is wrong with the cluster, and why.\nExits 1 if there is a warning or an error.",
       with_watch_options(
           {{"--job", "Only this job's findings, and those about the whole cluster."},
            {"--ignore", "A code to leave out.", Option::Kind::Repeated},
            {"--at", "What the server found at this time: 03:12, 2026-01-31 03:12:30 or '2h ago'."},
            format}),
       doctor},
      {"explain",
       "Say why a task, actor, placement group, job or node is in its state.\nAlso a dataset, "
       "operator, application, deployment, replica, run, rank or trial.",
       with_connection_options(
           {{"id",
             "Its id, a unique prefix or its name; with its kind in front, if that is not clear.",
             Option::Kind::Repeated, true},
            format}),
       explain}};
}

}  // namespace rayscope
