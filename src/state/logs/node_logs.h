#pragma once

#include "model/log.h"
#include "state/logs/rotated_log.h"
#include "state/state_service.h"

namespace rayscope {

struct NodeFiles {
  NodeInfo node;
  std::vector<std::string> names;
  bool recorded = false;  // they are the recording's, as the node cannot be asked
};

struct LogPart {
  NodeInfo node;
  LogRange range;
  bool recorded = false;
  std::string worker_id;  // if it is a worker's
  int backups = 0;        // on the node; the recording has joined them to the log
  std::optional<BackupStart> start_in_backups;
};

// The logs of one node at a time: from its agent, Ray's or ours, or else from the recording.
class NodeLogs {
 public:
  explicit NodeLogs(StateService& state) : state_(state) {}

  // Folders end in a slash.
  Result<NodeFiles> list(const NodeInfo& node, std::string_view glob, Deadline deadline,
                         Notes& notes) const;
  Result<LogMatches> search(const NodeInfo& node, const LogSearch& search, Deadline deadline,
                            Notes& notes) const;
  Result<bool> was_rotated(const LogPart& part, Deadline deadline) const;
  // Makes the part begin in a backup, if its file has fewer lines than it asks for.
  Status include_backups(LogPart& part, Deadline deadline, Notes& notes) const;
  Status note_gaps(const LogPart& part, Deadline deadline, Notes& notes) const;

  // `patience` is for each silence, so a read may take as long as it makes progress.
  Status read(const LogPart& part, Millis patience, const ByteSink& sink,
              const std::function<bool()>& cancelled = {}) const;

 private:
  bool can_ask(const NodeInfo& node) const {
    return node.alive && state_.sources().gcs() != nullptr;
  }
  // Fails with `reason` if the recording has nothing of the node.
  Result<std::vector<std::string>> recorded_names(const NodeInfo& node,
                                                  const std::optional<Error>& reason,
                                                  Deadline deadline, Notes& notes) const;

  StateService& state_;
};

}  // namespace rayscope
