#pragma once

#include <string>

#include "agent/agent_options.h"

namespace rayscope {

// Sends this process's stderr, and so its log, to the file in which Ray's agent logs, and stdout
// to Ray's file for that. Where a file cannot be opened, the stream stays as it is.
class AgentLog {
 public:
  explicit AgentLog(const AgentOptions& options);

  // Rotates a file that has outgrown Ray's limit. Call it regularly.
  void keep_bounded() const;

 private:
  void rotate_if_full(int stream, const std::string& path) const;

  std::string out_path_;
  std::string log_path_;
  std::int64_t max_bytes_;
  int backups_;
};

}  // namespace rayscope
