#pragma once

#include <string>

#include "agent/agent_options.h"

namespace rayscope {

// Redirects this process's stderr, which carries its log, and its stdout to the files that Ray's
// own agent would use. If a file cannot be opened, that stream is left unchanged.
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
