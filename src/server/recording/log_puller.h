#pragma once

#include <map>

#include "server/recording/log_recorder.h"
#include "state/live_cluster.h"
#include "state/logs/polling_follower.h"

namespace rayscope {

// Records the logs of nodes that do not ship them. Ray's log service cannot say which files have
// grown, so each has to be asked for, and the quiet ones are asked less and less often.
class LogPuller {
 public:
  LogPuller(LiveCluster& cluster, LogRecorder& recorder) : cluster_(cluster), recorder_(recorder) {}

  // Pulls a bounded amount from each node. Call it from one thread at a time.
  void pull(const std::vector<NodeInfo>& nodes);

 private:
  struct Log {
    std::optional<LogCursor> cursor;
    std::vector<LogGap> gaps;  // in the file that is being written
    int backups = 0;
    int quiet_rounds = 0;
    std::int64_t due_in_round = 0;
  };
  using Logs = std::map<std::string, Log>;
  class Visit;

  Status pull_node(const NodeInfo& node, Logs& logs);

  LiveCluster& cluster_;
  LogRecorder& recorder_;
  std::map<std::string, Logs> nodes_;
  std::int64_t round_ = 0;
};

}  // namespace rayscope
