#pragma once

#include "agent/agent_options.h"
#include "base/outage_log.h"
#include "base/periodic.h"
#include "logs/log_harvester.h"
#include "ray/native_calls.h"

namespace rayscope {

// The same for all nodes that write to one log folder, and for no others.
std::string log_folder_id(const std::string& path);

// Sends the node's logs to the server's recording. While that is out of reach they wait in their
// files. Of several nodes that share a log folder, one does it.
class LogShipping {
 public:
  LogShipping(const AgentOptions& options, const GcsClient& gcs, AgentHello hello);
  // Sends what is left.
  ~LogShipping();

 private:
  Status ship();

  const AgentHello hello_;
  const FileDescriptor folder_lock_;
  std::int64_t bytes_per_round_;
  LogHarvester harvester_;
  IntakeClient server_;
  OutageLog outage_{"send logs to the server"};
  std::int64_t rounds_unrecorded_ = 0;
  std::optional<Periodic> thread_;
};

}  // namespace rayscope
