#pragma once

#include "model/log.h"
#include "store/store.h"

namespace rayscope {

// What a recording has of a range of one file.
struct RecordedFile {
  struct Piece {
    std::int64_t chunk_id = 0;
    std::int64_t chunk_size = 0;
    std::int64_t from = 0;  // the part of the chunk that is wanted
    std::int64_t to = 0;
    std::int64_t position = 0;  // of that part in the range

    std::int64_t end() const { return position + to - from; }
  };

  std::int64_t size = 0;  // of the range, with its gaps
  std::vector<Piece> pieces;
};

// The logs in a recording. They are rows of the same database, so that a chunk and its offset are
// stored together or not at all. A file that was rotated or truncated reads as one file.
class LogArchive {
 public:
  explicit LogArchive(Store& store) : store_(store) {}

  Status add_node(const std::string& node_id, const std::string& folder);
  // Stores each chunk that continues its file or lies in a gap, and returns the next offset of each
  // file. `mask` is applied to lines that span several chunks.
  Result<std::vector<std::int64_t>> append(const std::string& folder,
                                           const std::vector<LogChunk>& chunks,
                                           const LogMask& mask = {});
  // Returns the missing ranges of the files that the empty chunks ask about. A missing start is not
  // a gap, because retention deletes from the start.
  Result<std::vector<LogGap>> gaps(const std::string& folder, const std::vector<LogChunk>& chunks,
                                   Deadline deadline);

  Result<std::vector<std::string>> node_ids(Deadline deadline);
  // Empty if the node has shipped nothing.
  Result<std::string> folder_of(const std::string& node_id, Deadline deadline);
  Result<std::vector<std::string>> names(const std::string& node_id, Deadline deadline);
  // The sizes of the files that have had this name, oldest first.
  Result<std::vector<std::int64_t>> sizes(const std::string& node_id, const std::string& name,
                                          Deadline deadline);
  // For each of those files: how many of its bytes had been written before this time, as far as
  // their arrival shows, and its size.
  Result<std::vector<std::pair<std::int64_t, std::int64_t>>> bytes_before(
      const std::string& node_id, const std::string& name, std::int64_t time_ms, Deadline deadline);
  // The bytes of the range that were skipped on the node or deleted here.
  Result<std::int64_t> missing_bytes(const std::string& node_id, const LogRange& range,
                                     Deadline deadline);
  // Holds no read open while the sink works. `timeout` is for each step.
  Status read(const std::string& node_id, const LogRange& range, Millis timeout,
              const ByteSink& sink, const GapSink& on_gap = {});
  // These two give random access: to each file that has had the name, oldest first. A slice has
  // zeros where the file has gaps.
  Result<std::vector<RecordedFile>> files(const std::string& node_id, const LogRange& range,
                                          Deadline deadline);
  Result<std::string> slice(const RecordedFile& file, std::int64_t from, std::int64_t to,
                            Deadline deadline);

 private:
  using Piece = RecordedFile::Piece;

  Result<std::string> load(const Piece& piece, Millis timeout);
  // Returns the position at which the last lines start.
  Result<std::int64_t> keep_last_lines(std::vector<Piece>& pieces, std::int64_t lines,
                                       Millis timeout);

  Store& store_;
};

}  // namespace rayscope
