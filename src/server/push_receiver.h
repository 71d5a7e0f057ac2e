#pragma once

#include "base/mutex.h"
#include "ray/agent/native_calls.h"
#include "server/recording/log_recorder.h"
#include "state/live_cluster.h"
#include "state/sources/push_coverage.h"
#include "store/tasks/task_queue.h"

namespace rayscope {

// Stores what the native agents push. Safe to use from any thread.
class PushReceiver {
 public:
  PushReceiver(LiveCluster& cluster, bool records_logs)
      : cluster_(cluster), records_logs_(records_logs), queue_(cluster.store()), logs_(cluster) {}

  Status hello(const AgentHello& hello);
  Status take_tasks(std::string_view events);
  Result<LogReceipt> take_logs(const std::string& folder, const std::vector<LogChunk>& chunks);
  // Attributes the events in this log folder to the node, unless the folder already has a node.
  void name_log_folder(const std::string& folder, const std::string& node_id);

  PushCoverage& coverage() { return coverage_; }
  LogRecorder& logs() { return logs_; }

 private:
  Status count_unsent(const AgentHello& hello);
  Status store_tasks(std::span<const TaskUpdate> updates);
  std::string node_of_folder(const std::string& folder);
  Status store_events(const std::string& folder, const LogChunk& chunk);

  LiveCluster& cluster_;
  const bool records_logs_;
  TaskQueue queue_;
  LogRecorder logs_;
  std::atomic<std::int64_t> log_bytes_in_flight_ = 0;
  std::atomic<std::size_t> task_bytes_in_flight_ = 0;
  PushCoverage coverage_{Clock::now()};
  Mutex mutex_;
  std::map<std::string, std::string> node_of_folder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rayscope
