#pragma once

#include <span>
#include <unordered_map>

#include "base/mutex.h"
#include "ray/gcs/table_reads.h"
#include "store/store.h"

namespace rayscope {

// Keeps the store's copy of one GCS table current. The GCS can only send all of a table, so this
// remembers a hash of each entry, and decodes and writes those that changed. Safe from any thread.
class TableFollower {
 public:
  TableFollower(Store& store, Resource resource, DecodeContext decoding)
      : store_(store), resource_(resource), decoding_(std::move(decoding)) {}

  // Stores the entries of a read that began at `read_at`, and returns whether anything changed.
  // Only one call with `whole` set may run at a time.
  Result<bool> take(std::span<const TableEntry> entries, Clock::time_point read_at, bool whole);

 private:
  struct Known {
    std::size_t hash = 0;  // 0 if it is not certain what the store has
    Clock::time_point read_at;
  };

  std::vector<const TableEntry*> changed_among(std::span<const TableEntry> entries,
                                               Clock::time_point read_at);
  Status write(std::span<const TableEntry* const> entries, Clock::time_point read_at);
  Result<bool> remove_absent(std::span<const TableEntry> entries, Clock::time_point read_at);

  Store& store_;
  const Resource resource_;
  const DecodeContext decoding_;
  bool knows_every_row_ = false;  // false at first, as an earlier server may have written rows
  Mutex mutex_;
  std::unordered_map<std::size_t, Known> known_ ABSL_GUARDED_BY(mutex_);  // by a hash of the id
};

}  // namespace rayscope
