#pragma once

#include "archive/history_folder.h"
#include "archive/objects/object_store.h"
#include "archive/runs/run_index.h"

namespace rayscope {

struct ArchivePlace {
  Objects objects;
  std::optional<HistorySettings> recordings;  // of a folder, where its plain recordings are
  bool may_be_missing = false;                // the history folder is made by its first recording
};

// Lists an archive again and again, and reads only what has changed. Not thread-safe.
class RunLister {
 public:
  // Beyond this much of stored summaries, older runs are listed without their details.
  static constexpr std::int64_t kDetailedBytes = 64 << 20;

  explicit RunLister(ArchivePlace place, std::int64_t detailed_bytes = kDetailedBytes)
      : place_(std::move(place)), detailed_bytes_(detailed_bytes) {}

  Result<RunList> list(Deadline deadline);

 private:
  const ArchivePlace place_;
  const std::int64_t detailed_bytes_;
  std::optional<RunIndex> known_;  // the runs that will not change by themselves
};

}  // namespace rayscope
