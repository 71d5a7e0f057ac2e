#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace rayscope {

// Runs the node agent until its raylet ends or it is told to stop, and returns the exit code.
// `words` are the flags of parse_agent_options(). Call it before any thread has started.
Result<int> run_agent(const std::vector<std::string>& words);

}  // namespace rayscope
