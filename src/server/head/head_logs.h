#pragma once

#include "server/push_receiver.h"

namespace rayscope {

// Records the logs of the server's own node while no agent does: the raylet that would have started
// one has aborted, or the agent has ended.
class HeadLogs {
 public:
  HeadLogs(LiveCluster& cluster, PushReceiver& receiver, std::string path)
      : cluster_(cluster), receiver_(receiver), path_(std::move(path)) {}

  // Safe to call from any thread.
  Status record(Deadline deadline, bool is_last_chance = false) const;

 private:
  LiveCluster& cluster_;
  PushReceiver& receiver_;
  const std::string path_;
};

}  // namespace rayscope
