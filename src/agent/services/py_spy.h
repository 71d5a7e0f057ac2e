#pragma once

#include <string>

#include "agent/agent_options.h"
#include "base/result.h"
#include "model/stack.h"
#include "ray/agent/agent_calls.h"

namespace rayscope {

// Runs py-spy to dump a Python process's stacks, or to record them over time.
Result<std::string> sample_stacks(const StackSampling& sampling, const AgentOptions& options);

// These only read the process's memory. A stack that changes meanwhile may be torn.
Result<std::vector<ThreadStack>> dump_without_pausing(const StackRequest& request,
                                                      const AgentOptions& options,
                                                      Deadline deadline);
Result<std::vector<ProcessProfile>> profile_without_pausing(const ProfileRequest& request,
                                                            const AgentOptions& options);

}  // namespace rayscope
