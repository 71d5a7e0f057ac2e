#include "cli/command_list.h"

namespace rayscope {

std::vector<Command> all_commands() {
  return native_commands();
}

}  // namespace rayscope
