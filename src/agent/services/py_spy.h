#pragma once

#include <string>

#include "agent/agent_options.h"
#include "base/result.h"
#include "ray/agent/agent_calls.h"

namespace rayscope {

// Runs py-spy to dump a Python process's stacks, or to record them over time.
Result<std::string> sample_stacks(const StackSampling& sampling, const AgentOptions& options);

}  // namespace rayscope
