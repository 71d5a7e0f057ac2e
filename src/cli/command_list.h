#pragma once

#include <vector>

#include "cli/command.h"

namespace rayscope {

// In the order that the help shows them.
std::vector<Command> all_commands();

std::vector<Command> state_commands();
std::vector<Command> serve_commands();
std::vector<Command> native_commands();
std::vector<Command> api_commands();
std::vector<Command> completion_commands();

}  // namespace rayscope
