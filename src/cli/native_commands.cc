#include "cli/command_list.h"

namespace rayscope {

std::vector<Command> native_commands() {
  return {};
}

}  // namespace rayscope
