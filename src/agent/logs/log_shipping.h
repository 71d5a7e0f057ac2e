#pragma once

#include <atomic>

#include "agent/agent_options.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "logs/log_collector.h"
#include "ray/agent/native_calls.h"

namespace rayscope {

// Sends the node's logs to the server's recording. While the server is unreachable, they wait in
// their files. If several nodes share a log folder, only one of their agents sends it.
class LogShipping {
 public:
  LogShipping(const AgentOptions& options, const GcsClient& gcs, AgentHello hello);
  // Tries to send the remaining logs, starting with the end of each file.
  ~LogShipping();

 private:
  // Sends new log bytes while `should_continue` returns true. Returns the time to pause.
  Result<Millis> round(const std::function<bool()>& should_continue);

  const AgentHello hello_;
  const CollectorLock lock_;
  std::int64_t bytes_per_round_ = kUnlimitedBytes;
  LogCollector collector_;
  PushClient server_;
  OutageLog outage_{"send logs to the server"};
  std::atomic<bool> stopping_ = false;
  std::optional<Periodic> thread_;
};

}  // namespace rayscope
