#pragma once

#include "model/log.h"
#include "store/store.h"

namespace rayscope {

// The logs in a recording. They are rows of the same database, so that a chunk and its offset are
// stored together or not at all. A file that was rotated or truncated reads as one, whole.
class LogArchive {
 public:
  explicit LogArchive(Store& store) : store_(store) {}

  Status add_node(const std::string& node_id, const std::string& folder);
  // Takes each chunk that follows on from what is there or lies in a gap, and returns where each
  // file goes on. `mask` is applied to the lines that chunks share.
  Result<std::vector<std::int64_t>> append(const std::string& folder,
                                           const std::vector<LogChunk>& chunks,
                                           const LogMask& mask = {});
  // What can still be sent of the files that these chunks ask about. Retention takes a file's
  // start, so that is no gap.
  Result<std::vector<LogGap>> gaps(const std::string& folder, const std::vector<LogChunk>& chunks,
                                   Deadline deadline);

  // Empty if the node has shipped nothing.
  Result<std::string> folder_of(const std::string& node_id, Deadline deadline);
  Result<std::vector<std::string>> names(const std::string& node_id, Deadline deadline);
  // Of the files that have had this name, oldest first.
  Result<std::vector<std::int64_t>> sizes(const std::string& node_id, const std::string& name,
                                          Deadline deadline);
  // The bytes of the range that were skipped on the node or deleted here.
  Result<std::int64_t> missing_bytes(const std::string& node_id, const LogRange& range,
                                     Deadline deadline);
  // Holds no read open while the sink works. `timeout` is for each step.
  Status read(const std::string& node_id, const LogRange& range, Millis timeout,
              const ByteSink& sink);
  // For reading at any place: these count in the bytes that read() gives for the range.
  Result<std::int64_t> stored_bytes(const std::string& node_id, const LogRange& range,
                                    Deadline deadline);
  Result<std::string> slice(const std::string& node_id, const LogRange& range, std::int64_t from,
                            std::int64_t to, Deadline deadline);

 private:
  struct Piece {
    std::int64_t id = 0;
    std::int64_t size = 0;
    std::int64_t from = 0;  // the part of the chunk that is wanted
    std::int64_t to = 0;
  };
  struct Plan {
    std::vector<Piece> pieces;
    std::int64_t missing = 0;
  };

  Result<Plan> plan(const std::string& node_id, const LogRange& range, Deadline deadline);
  Result<std::string> load(const Piece& piece, Millis timeout);
  Status keep_last_lines(std::vector<Piece>& pieces, std::int64_t lines, Millis timeout);

  Store& store_;
};

}  // namespace rayscope
