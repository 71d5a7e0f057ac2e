#pragma once

#include "archive/replica/cache_entry.h"
#include "archive/replica/segment_name.h"
#include "store/connection.h"
#include "store/store.h"

namespace rayscope {

// An archived run as an ordinary recording in the cache. Readers see it only at commits.
class RunCopy {
 public:
  // A segment that cannot be used.
  struct Obstacle {
    SegmentName segment;
    bool is_damaged = false;  // if not, it was deleted after it was listed
  };

  RunCopy(CacheEntry entry, std::string_view run);

  const std::string& path() const { return path_; }
  const CacheEntry& entry() const { return entry_; }

  // The caller of the next three must hold the entry's lock.

  // Applies the segments of `chain` that the copy lacks. A new chain is first built aside, and if
  // time runs out, the next call goes on with that.
  Result<std::optional<Obstacle>> follow(const ObjectStore& archive,
                                         std::span<const StoredSegment> chain, Deadline deadline);
  Result<Facts> facts() const;
  Status set_facts(const Facts& facts);

 private:
  Result<std::optional<Obstacle>> build(const ObjectStore& archive,
                                        std::span<const StoredSegment> chain, Deadline deadline);
  Result<std::optional<Obstacle>> update(const ObjectStore& archive,
                                         std::span<const StoredSegment> chain, Deadline deadline);
  void overwrite_with(Connection& built);
  std::unique_ptr<Connection> connect_to_write(const std::string& path) const;
  Error explain(const SQLite::Exception& error) const;

  CacheEntry entry_;
  std::string path_;
};

}  // namespace rayscope
