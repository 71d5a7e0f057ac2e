#pragma once

#include <map>

#include "logs/log_folder.h"
#include "model/log.h"

namespace rayscope {

struct HarvestLimits {
  std::int64_t chunk_bytes = 256 << 10;
  // A file that is further behind than this is resumed near its end, which leaves a gap.
  std::int64_t max_backlog = 128 << 20;
};

// Finds what is new in a log folder. The recording is the authority on how far each file has been
// shipped, so nothing is kept on the node.
class LogHarvester {
 public:
  explicit LogHarvester(std::string path, HarvestLimits limits = {})
      : path_(std::move(path)), folder_(path_), limits_(limits) {}

  // About `budget` bytes, from the files that are least behind first, so that one flood delays no
  // other log. Gives the same again until it is acknowledged.
  std::vector<LogChunk> gather(std::int64_t budget);
  void acknowledge(const std::vector<LogChunk>& chunks, const LogReceipt& receipt);
  // Whether the latest receipt said that nothing else is recorded.
  bool gathers_only_events() const { return only_events_; }

 private:
  struct Stream {
    std::string name;
    std::int64_t size = 0;
    std::optional<std::int64_t> next;  // unknown until the recording has said
    std::string last_bytes;            // before `next`; they reveal a truncation
    std::string last_bytes_sent;
  };

  void scan();
  void gather_from(const std::string& key, Stream& stream, std::int64_t& budget,
                   std::vector<LogChunk>& chunks) const;

  std::string path_;
  LogFolder folder_;
  HarvestLimits limits_;
  std::map<std::string, Stream> streams_;
  std::string store_id_;
  bool only_events_ = false;
};

}  // namespace rayscope
