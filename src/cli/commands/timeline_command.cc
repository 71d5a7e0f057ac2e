#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/saved_answer.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

Result<int> timeline(const Arguments& arguments) {
  Fields query = {{"job_id", arguments.get("--job")}};
  for (const std::string& filter : arguments.all("--filter")) {
    TRY_ASSIGN(const std::string checked, with_local_times(spec_of(Resource::Tasks), filter));
    query.emplace_back("filter", checked);
  }
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  const std::string path = arguments.get("--output", stdout_is_terminal() ? "timeline.json" : "-");
  TRY(save_answer(client, "/api/v1/timeline", query, path));
  if (path != "-")
    print_note("note", fmt::format("wrote {}. Open it in Perfetto or chrome://tracing.", path));
  return 0;
}

}  // namespace

std::vector<Command> timeline_commands() {
  return {{"timeline", "Write the tasks as a Chrome trace, which Perfetto opens.",
           with_connection_options(
               {{"--output,-o",
                 "The file to write. By default stdout, or timeline.json at a terminal."},
                {"--job", "Only this job's tasks."},
                {"--filter,-f", "A filter on tasks, as for `list`.", Option::Kind::Repeated}}),
           timeline}};
}

}  // namespace rayscope
