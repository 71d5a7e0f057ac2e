#include "cli/commands/command_list.h"

#include <algorithm>

namespace rayscope {

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto group :
       {doctor_commands, report_commands, state_commands, logs_commands, stack_commands,
        top_commands, metrics_commands, resources_commands, health_commands, history_commands,
        sql_commands, timeline_commands, serve_commands, native_commands, cloudwatch_commands,
        api_commands, mcp_commands, completion_commands}) {
    std::ranges::move(group(), std::back_inserter(commands));
  }
  return commands;
}

}  // namespace rayscope
