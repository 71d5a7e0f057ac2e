#pragma once

#include "state/logs/node_logs.h"
#include "store/logs/log_archive.h"

namespace rayscope {

// Random access to one file of a log, for the length of one request. Offsets count the gaps of a
// recorded file, so they are the same as they were on the node.
class LogSection {
 public:
  // Bytes that are all there, or all missing.
  struct Stretch {
    std::int64_t from = 0;
    std::int64_t to = 0;
    bool is_gap = false;
  };

  // A part that was rotated or truncated has several files in a recording. The search for the size
  // of a file on a node starts at `likely_size`.
  static Result<std::vector<LogSection>> of(NodeLogs logs, const LogPart& part,
                                            std::int64_t likely_size, Deadline deadline);

  const LogPart& part() const { return part_; }
  // The file's name, and in a recording also its number among the files that have had that name.
  const std::string& name() const { return name_; }
  std::int64_t size() const { return size_; }
  // Whether the file goes on past where its node can seek.
  bool exceeds_reach() const;

  Stretch stretch_at(std::int64_t offset) const;
  // Gaps read as zeros. The result is short if the file has shrunk.
  Result<std::string> read(std::int64_t from, std::int64_t to) const;

 private:
  LogSection(NodeLogs logs, LogPart part, Deadline deadline)
      : logs_(logs), part_(std::move(part)), deadline_(deadline), name_(part_.range.file) {}

  Status measure_on_node(std::int64_t likely_size);

  NodeLogs logs_;
  LogPart part_;
  Deadline deadline_;
  std::string name_;
  std::int64_t size_ = 0;
  RecordedFile recorded_;
};

}  // namespace rayscope
