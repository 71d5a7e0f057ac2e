#pragma once

#include "state/logs/node_logs.h"

namespace rayscope {

// A piece of a log. Positions count bytes through all of the log's files, in their order.
struct LogWindow {
  std::string text;
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t size = 0;  // of the log, as far as positions reach
  // Set if the text is the end of a file that is too large for the node to seek in. It then has no
  // position.
  bool is_out_of_reach = false;
};

// Reads a log of any size a piece at a time. A piece has whole lines, unless one is longer than it.
class LogWindows {
 public:
  LogWindows(NodeLogs logs, std::vector<LogPart> parts, Deadline deadline)
      : logs_(logs), parts_(std::move(parts)), deadline_(deadline) {}

  // With `may_be_mid_line`, begins at the first line that starts there or later.
  Result<LogWindow> starting_at(std::int64_t position, bool may_be_mid_line);
  Result<LogWindow> ending_at(std::int64_t position);
  // Lines are numbered from 1. This reads everything before the line.
  Result<LogWindow> starting_at_line(std::int64_t number);
  Result<LogWindow> last();

 private:
  // Finds the size of each part. The search starts at `hint`, near which the log is likely to end.
  Status measure(std::int64_t hint);
  Result<std::int64_t> size_on_node(const LogPart& part, std::int64_t hint) const;
  Result<std::string> read_part(const LogPart& part, std::int64_t from, std::int64_t to) const;
  Result<LogWindow> read(std::int64_t from, std::int64_t to) const;

  const NodeLogs logs_;
  const std::vector<LogPart> parts_;
  const Deadline deadline_;
  std::vector<std::int64_t> sizes_;
  std::int64_t size_ = 0;
};

}  // namespace rayscope
