#pragma once

#include <limits>
#include <map>

#include "base/clock.h"
#include "logs/log_folder.h"
#include "model/log.h"

namespace rayscope {

inline constexpr std::int64_t kUnlimitedBytes = std::numeric_limits<std::int64_t>::max();

// The same for all nodes that write to one log folder, and for no others.
std::string log_folder_id(const std::string& path);

// Lets one process at a time harvest a folder. Held from when it is taken until it is destroyed.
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

// Sends what is new in a log folder. The recording is the authority on what it has of each file, so
// nothing is kept on the node.
//
// When there is more than one call holds, each file's end goes first. That leaves a gap, which is
// then filled backwards. So whenever the node stops, the recording knows how much it lacks.
class LogCollector {
 public:
  using Send = std::function<Result<LogReceipt>(const std::vector<LogChunk>&)>;

  explicit LogCollector(std::string path, CollectorLimits limits = {})
      : path_(std::move(path)), folder_(path_), limits_(limits) {}

  // Until all is sent, about `budget` bytes are, or `go_on` says no. Returns the bytes sent.
  Result<std::int64_t> ship(const Send& send, std::int64_t budget,
                            const std::function<bool()>& go_on);
  // Makes the next round ask whether the recording is still the same, even with nothing to send.
  void doubt_the_recording() { ask_at_ = {}; }
  void leave_out_events() { without_events_ = true; }

 private:
  struct Found {
    std::string name;  // on the disk
    std::string log;   // in the recording, where a backup is part of the log that it was
    std::int64_t size = 0;
    std::int64_t modified_ns = 0;
  };
  struct Stream {
    Found file;
    bool must_ask = true;
    std::int64_t next = 0;
    std::map<std::int64_t, std::int64_t> gaps;  // from each one's end to its start
    std::string last_bytes;                     // before `next`; they reveal a truncation
    std::string last_bytes_sent;
  };
  struct Batch;

  std::map<std::string, Found> list() const;
  void scan();
  std::vector<LogChunk> gather(std::int64_t budget, bool fills_gaps);
  void gather_questions(Batch& batch) const;
  void gather_news(const std::string& key, Stream& stream, bool is_behind, Batch& batch) const;
  void gather_gaps(const std::string& key, const Stream& stream, Batch& batch) const;
  std::optional<LogFile> open(const std::string& key, const Stream& stream) const;
  void acknowledge(const std::vector<LogChunk>& chunks, const LogReceipt& receipt);
  void give_up_old_gaps(Stream& stream) const;

  std::string path_;
  LogFolder folder_;
  CollectorLimits limits_;
  std::map<std::string, Stream> streams_;
  std::vector<LogChunk> unsent_ends_;  // of files that were deleted too soon
  std::string store_id_;
  Deadline ask_at_;
  bool only_events_ = false;
  bool without_events_ = false;
};

}  // namespace rayscope
