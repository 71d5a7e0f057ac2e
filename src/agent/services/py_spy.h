#pragma once

#include <string>

#include "agent/agent_options.h"
#include "base/result.h"
#include "ray/agent/agent_calls.h"

namespace rayscope {

// A dump of a Python process's stacks, or a recording of them, from py-spy.
Result<std::string> sample_stacks(const StackSampling& sampling, const AgentOptions& options);

}  // namespace rayscope
