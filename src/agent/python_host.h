#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "agent/agent_options.h"
#include "base/child_process.h"
#include "base/periodic.h"
#include "net/address.h"

namespace rayscope {

// The Python process that runs Ray's own code for jobs, event exports, and memory and GPU profiles.
// It listens on loopback, starts on first use and ends with the agent.
class PythonHost {
 public:
  explicit PythonHost(AgentOptions options);
  ~PythonHost();

  // Starts the host if it is not running, which takes seconds.
  Result<Address> address();

  // The host watches over submitted jobs. From this call on it is started again without waiting
  // for a request: when it dies, and by this node's next agent.
  void keep_running();

 private:
  Clock::duration watch();
  Result<Address> start();
  Result<Address> await_port();
  std::string log_path() const;

  const AgentOptions options_;
  const std::string jobs_marker_;
  // GPU profiles need dynolog's daemon from before the workload starts, and the host runs it.
  const bool has_dynolog_;
  std::atomic<bool> has_jobs_;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;
  std::unique_ptr<ChildProcess> process_;
  Result<Address> last_start_;
  int failed_starts_ = 0;
  Deadline next_start_;

  Periodic watcher_;
};

}  // namespace rayscope
