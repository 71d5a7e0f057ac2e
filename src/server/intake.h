#pragma once

#include "ray/native_calls.h"
#include "state/live_cluster.h"
#include "state/push_coverage.h"

namespace rayscope {

// Stores what the native agents push. Safe to use from any thread.
class PushIntake {
 public:
  PushIntake(LiveCluster& cluster, bool records_logs)
      : cluster_(cluster), records_logs_(records_logs) {}

  Status hello(const AgentHello& hello);
  Status take_tasks(std::string_view events);
  Result<LogReceipt> take_logs(const std::string& folder, const std::vector<LogChunk>& chunks);

  PushCoverage& coverage() { return coverage_; }

 private:
  Status store_events(const std::string& folder, const LogChunk& chunk);

  LiveCluster& cluster_;
  const bool records_logs_;
  PushCoverage coverage_{Clock::now()};
  std::mutex mutex_;
  std::map<std::string, std::string> node_of_folder_;
};

}  // namespace rayscope
