#include "cli/client/connection.h"
#include "cli/commands/command_list.h"
#include "cli/output/terminal.h"

namespace rayscope {
namespace {

Result<int> stack(const Arguments& arguments) {
  TRY_ASSIGN(const ApiClient client, connect(arguments));
  TRY_ASSIGN(const Json answer,
             client.get("/api/v1/stack/-", {{"name_or_id", arguments.get("id")},
                                            {"native", arguments.get("--native", "false")}}));
  print_out(printable(text_of(member(answer, "stack")), true));
  return 0;
}

}  // namespace

std::vector<Command> stack_commands() {
  return {{"stack", "Show the Python stack of a running task or an actor.",
           with_connection_options(
               {{"id", "Its id, a unique prefix of that, or an actor's name.", Option::Kind::Single,
                 true},
                {"--native", "Add the frames of native code.", Option::Kind::Flag}}),
           stack}};
}

}  // namespace rayscope
