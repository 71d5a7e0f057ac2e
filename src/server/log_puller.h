#pragma once

#include <map>

#include "state/live_cluster.h"

namespace rayscope {

// Records the logs of nodes that do not ship them. Ray's log service cannot say which files have
// grown, so each has to be asked for, and the quiet ones are asked less and less often.
class LogPuller {
 public:
  explicit LogPuller(LiveCluster& cluster) : cluster_(cluster) {}

  // One bounded round. From one thread at a time.
  void pull(const std::vector<NodeInfo>& nodes);

 private:
  struct File {
    std::optional<std::int64_t> next;
    std::string last_bytes;
    int quiet_rounds = 0;
    std::int64_t due_in_round = 0;
  };
  using Files = std::map<std::string, File>;

  Status pull_node(const NodeInfo& node, Files& files);
  Status pull_file(const class LogClient& agent, const NodeInfo& node, const std::string& name,
                   File& file, std::int64_t& budget);

  LiveCluster& cluster_;
  std::map<std::string, Files> nodes_;
  std::int64_t round_ = 0;
};

}  // namespace rayscope
