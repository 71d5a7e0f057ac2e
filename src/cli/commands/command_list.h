#pragma once

#include <vector>

#include "cli/command.h"

namespace rayscope {

// In the order that the help shows them.
std::vector<Command> all_commands();

std::vector<Command> doctor_commands();
std::vector<Command> report_commands();
std::vector<Command> state_commands();
std::vector<Command> logs_commands();
std::vector<Command> stack_commands();
std::vector<Command> top_commands();
std::vector<Command> metrics_commands();
std::vector<Command> resources_commands();
std::vector<Command> health_commands();
std::vector<Command> history_commands();
std::vector<Command> sql_commands();
std::vector<Command> timeline_commands();
std::vector<Command> serve_commands();
std::vector<Command> native_commands();
std::vector<Command> cloudwatch_commands();
std::vector<Command> api_commands();
std::vector<Command> mcp_commands();
std::vector<Command> completion_commands();

}  // namespace rayscope
