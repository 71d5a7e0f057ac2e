#pragma once

#include <limits>
#include <map>

#include "base/clock.h"
#include "logs/log_folder.h"
#include "model/log.h"

namespace rayscope {

inline constexpr std::int64_t kUnlimitedBytes = std::numeric_limits<std::int64_t>::max();

// Identifies a log folder. Two nodes get the same id only if they write to the same folder.
std::string log_folder_id(const std::string& path);

// Lets only one process collect a folder's logs. Once taken, it is held until it is destroyed.
class CollectorLock {
 public:
  explicit CollectorLock(const std::string& path);
  bool try_take() const;

 private:
  FileDescriptor folder_;
};

struct CollectorLimits {
  std::int64_t chunk_bytes = 256 << 10;
  std::int64_t call_bytes = 2 << 20;
  // A gap is given up once it is this far from its file's end.
  std::int64_t max_backlog = 4LL << 30U;
};

// Sends the new bytes of a log folder's files to the recording. The recording says how much it has
// of each file, so the collector saves no state on the node.
//
// If the backlog does not fit in one call, each file's end is sent first. That leaves a gap, which
// is then filled backwards. If the node stops meanwhile, the recording knows how much it lacks.
class LogCollector {
 public:
  using Send = std::function<Result<LogReceipt>(const std::vector<LogChunk>&)>;

  explicit LogCollector(std::string path, CollectorLimits limits = {})
      : path_(std::move(path)), folder_(path_), limits_(limits) {}

  // Sends until nothing is left, about `budget` bytes have gone, or `should_continue` returns
  // false. Returns the number of bytes sent.
  Result<std::int64_t> ship(const Send& send, std::int64_t budget,
                            const std::function<bool()>& should_continue);
  // Makes the next ship() call the server even with nothing to send, to notice a new recording.
  void recheck_recording() { recheck_at_ = {}; }
  void leave_out_events() { without_events_ = true; }

 private:
  struct ListedFile {
    std::string name;  // on the disk
    std::string log;   // in the recording, where a rotated backup keeps its log's name
    std::int64_t size = 0;
    std::int64_t modified_ns = 0;
  };
  struct Stream {
    ListedFile file;
    bool needs_offset = true;  // the server must first say where to continue
    std::int64_t next = 0;  // the offset of the first byte that the server lacks, apart from gaps
    std::map<std::int64_t, std::int64_t> gaps;  // from each one's end to its start
    std::string last_bytes;                     // just before `next`, to detect a truncation
    std::string last_bytes_sent;                // becomes `last_bytes` once acknowledged
    std::int64_t compared_ns = 0;  // the file's time of change when `last_bytes` last matched
  };
  struct Batch;

  std::map<std::string, ListedFile> list() const;
  void scan();
  std::vector<LogChunk> gather(std::int64_t budget, bool fills_gaps);
  void gather_offset_queries(Batch& batch) const;
  void gather_new_bytes(const std::string& key, Stream& stream, bool is_behind, Batch& batch) const;
  void gather_gaps(const std::string& key, const Stream& stream, Batch& batch) const;
  std::optional<LogFile> open(const std::string& key, const Stream& stream) const;
  void acknowledge(const std::vector<LogChunk>& chunks, const LogReceipt& receipt);
  void give_up_old_gaps(Stream& stream) const;

  std::string path_;
  LogFolder folder_;
  CollectorLimits limits_;
  std::map<std::string, Stream> streams_;
  std::vector<LogChunk> unsent_ends_;  // the sizes of files deleted before they were sent
  std::string store_id_;
  Deadline recheck_at_;
  bool only_events_ = false;
  bool without_events_ = false;
};

}  // namespace rayscope
