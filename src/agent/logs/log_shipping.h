#pragma once

#include <atomic>

#include "agent/agent_options.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "logs/log_collector.h"
#include "ray/agent/native_calls.h"

namespace rayscope {

// Sends the node's logs to the server's recording. While that is out of reach they wait in their
// files. Of several nodes that share a log folder, one does it.
class LogShipping {
 public:
  LogShipping(const AgentOptions& options, const GcsClient& gcs, AgentHello hello);
  // Sends what is left, the files' ends first.
  ~LogShipping();

 private:
  // Returns the pause until the next.
  Result<Millis> round(const std::function<bool()>& go_on);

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
