#pragma once

#include "model/log.h"
#include "state/logs/rotated_log.h"
#include "state/sources/sources.h"

namespace rayscope {

struct NodeFiles {
  NodeInfo node;
  std::vector<std::string> names;
  bool recorded = false;  // the names come from the recording, as the node cannot be asked
};

struct LogPart {
  NodeInfo node;
  LogRange range;
  bool recorded = false;
  std::string worker_id;  // if it is a worker's
  int backups = 0;        // older files on the node; a recording joins them to the log
  std::optional<BackupStart> start_in_backups;
};

// Reads a node's logs from its agent, Ray's or ours, or from the recording if the node cannot be
// asked.
class NodeLogs {
 public:
  using SizeProbe = std::function<Result<std::int64_t>()>;

  NodeLogs(Store& store, const Sources& sources) : store_(store), sources_(sources) {}

  // Folders end in a slash.
  Result<NodeFiles> list(const NodeInfo& node, std::string_view glob, Deadline deadline,
                         Notes& notes) const;
  Result<LogMatches> search(const NodeInfo& node, const LogSearch& search, Deadline deadline,
                            Notes& notes) const;
  Result<bool> was_rotated(const LogPart& part, Deadline deadline) const;
  // Makes the part begin in a backup, if its file has fewer lines than it asks for.
  Status include_backups(LogPart& part, Deadline deadline, Notes& notes) const;
  // Makes the part begin with what the recording received from this time on.
  Status skip_until(LogPart& part, std::int64_t since_ms, bool will_follow, Deadline deadline,
                    Notes& notes) const;
  Status note_gaps(const LogPart& part, Deadline deadline, Notes& notes) const;

  // `patience` is the longest pause in the data, so a read may take as long as it makes progress.
  // A line that starts with :gap: stands for what a recording lacks between two others.
  Status read(const LogPart& part, Millis patience, const ByteSink& sink,
              const std::function<bool()>& cancelled = {}) const;

  // Connects to the part's node once. Each call of the result measures the file anew.
  Result<SizeProbe> probe_size(const LogPart& part, Millis patience) const;

  Result<std::vector<std::string>> recorded_nodes(Deadline deadline) const;
  Store& store() const { return store_; }

 private:
  bool can_ask(const NodeInfo& node) const { return node.alive && sources_.is_live(); }
  // Fails with `reason` if the recording has nothing of the node.
  Result<std::vector<std::string>> recorded_names(const NodeInfo& node,
                                                  const std::optional<Error>& reason,
                                                  Deadline deadline, Notes& notes) const;

  Store& store_;
  const Sources& sources_;
};

}  // namespace rayscope
