#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "agent/agent_options.h"
#include "base/periodic.h"
#include "logs/log_folder.h"
#include "net/http/http.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Reads the lines that Ray's processes append to the files in <log folder>/events.
class EventFiles {
 public:
  using Send = std::function<Status(const std::vector<std::string>& lines)>;

  explicit EventFiles(const std::string& log_dir) : folder_(log_dir + "/events") {}

  // Sends the new complete lines, in batches. The files are the buffer: lines whose batch failed
  // are sent again by the next call.
  Status send_new_lines(const Send& send);

 private:
  struct Position {
    std::int64_t offset = 0;
    bool in_long_line = false;
  };

  static Status send_file(const LogFile& file, Position& position, const Send& send);

  LogFolder folder_;
  std::map<FileId, Position> positions_;
};

// Posts this node's cluster events to Ray's dashboard. Posting one twice is harmless, because the
// dashboard shows each event id once.
class ClusterEvents {
 public:
  ClusterEvents(AgentOptions options, const Credentials& credentials);

  // Forwards another agent's POST /report_events to a dashboard that listens only on loopback.
  HttpResponse relay(const HttpRequest& request) const;

 private:
  Clock::duration report();
  Status post(const std::vector<std::string>& lines) const;
  Result<std::string> look_up(std::string_view space, std::string_view key) const;
  Result<Address> dashboard() const;
  Result<Address> receiver() const;

  AgentOptions options_;
  GcsClient gcs_;
  EventFiles files_;
  int failures_ = 0;
  Periodic reporter_;
};

}  // namespace rayscope
