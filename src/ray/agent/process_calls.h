#pragma once

#include "model/stack.h"
#include "ray/rpc/rpc_server.h"

// Both ends of the calls in proto/rayscope/native.proto that look into a node's processes.

namespace rayscope {

struct ProcessHandlers {
  std::function<std::vector<Row>()> processes;
  std::function<std::vector<ProcessStack>(const std::vector<StackRequest>&, Deadline)> stacks;
  std::function<Result<std::vector<ProcessProfile>>(const ProfileRequest&)> profile;
};

void serve_processes(RpcServer& server, const ProcessHandlers& handlers);

// Ray's own agent fails these with Unsupported.
Result<std::vector<Row>> processes_from_agent(const RpcChannel& agent, Deadline deadline);
Result<std::vector<ProcessStack>> stacks_from_agent(const RpcChannel& agent,
                                                    const std::vector<StackRequest>& requests,
                                                    Deadline deadline);
Result<std::vector<ProcessProfile>> profile_on_agent(const RpcChannel& agent,
                                                     const ProfileRequest& request,
                                                     Deadline deadline);

}  // namespace rayscope
