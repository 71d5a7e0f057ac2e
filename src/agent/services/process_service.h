#pragma once

#include "agent/agent_options.h"
#include "agent/metrics/node_reporter.h"
#include "processes/node_processes.h"
#include "processes/stack_tracker.h"
#include "ray/rpc/rpc_server.h"

namespace rayscope {

// Reads the node's processes every few seconds, and answers the calls for their figures, stacks
// and profiles.
class ProcessService {
 public:
  // Registers its methods on `server`, which must not have started.
  ProcessService(const AgentOptions& options, int raylet_pid, RpcServer& server);

  void start(const NodeReporter& reporter);

 private:
  Clock::duration sample(const NodeReporter& reporter);

  NodeProcesses processes_;
  StackTracker stacks_;
  Mutex mutex_;
  ProcessHistory history_ ABSL_GUARDED_BY(mutex_);
  std::optional<Periodic> sampling_;
};

}  // namespace rayscope
