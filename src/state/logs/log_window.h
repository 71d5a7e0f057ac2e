#pragma once

#include "state/logs/log_section.h"

namespace rayscope {

// A piece of one of a log's files. Positions count bytes through all of them, in their order.
struct LogWindow {
  std::string text;
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t size = 0;  // of the log, as far as positions reach
  std::string part;
  std::int64_t part_start = 0;
  std::int64_t start_check = 0;
  std::int64_t end_check = 0;
  bool is_gap = false;
  bool is_last = false;
  bool is_displaced = false;  // the place that was asked for is gone
  // Set if the text is the end of a file that is too large for the node to seek in. It then has no
  // position.
  bool is_out_of_reach = false;
};

// The edge of an earlier window. Between two requests a file may be rewritten, or come from the
// recording because its node has died, which moves the files after it.
struct LogPlace {
  std::string part;  // if this is given, the position counts from its start
  std::int64_t position = 0;
  std::optional<std::int64_t> check;
};

// Reads a log of any size a piece at a time. A piece has whole lines, or whole updates of a
// progress bar, unless one is longer than it. It always has whole characters.
class LogWindows {
 public:
  LogWindows(NodeLogs logs, std::vector<LogPart> parts, Deadline deadline)
      : logs_(logs), parts_(std::move(parts)), deadline_(deadline) {}

  // If the file has been rewritten, these two give the log's end, as displaced.
  Result<LogWindow> starting_at(const LogPlace& place) { return beside(place, true); }
  Result<LogWindow> ending_at(const LogPlace& place) { return beside(place, false); }
  // Begins at the first line that starts there or later.
  Result<LogWindow> starting_near(std::int64_t position);
  // Lines are numbered from 1. This reads everything before the line.
  Result<LogWindow> starting_at_line(std::int64_t number);
  Result<LogWindow> starting_at_match(std::int64_t offset, std::optional<std::int64_t> check);
  Result<LogWindow> last();

 private:
  struct Spot {
    std::size_t section = 0;
    std::int64_t offset = 0;
  };

  // Finds the files and their sizes. One of them is likely to end near `hint`.
  Status measure(const LogPlace& hint);
  std::int64_t start_of(std::size_t section) const;
  std::int64_t size() const { return start_of(sections_.size()); }
  Spot spot_at(std::int64_t position) const;
  Result<std::optional<Spot>> find(const LogPlace& place) const;

  Result<LogWindow> beside(const LogPlace& place, bool goes_forward);
  Result<LogWindow> read_forward(Spot spot) const;
  Result<LogWindow> read_backward(Spot spot) const;
  Result<LogWindow> read_end() const;
  // `bytes` ends where the window does, and begins with what its start's check covers.
  Result<LogWindow> window_of(Spot start, std::int64_t length, std::string_view bytes) const;
  Result<LogWindow> gap_of(Spot start, std::int64_t length) const;

  const NodeLogs logs_;
  const std::vector<LogPart> parts_;
  const Deadline deadline_;
  std::vector<LogSection> sections_;
};

}  // namespace rayscope
