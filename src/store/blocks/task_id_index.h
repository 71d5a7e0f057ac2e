#pragma once

#include <optional>
#include <vector>

#include "base/mutex.h"
#include "store/blocks/task_row.h"

namespace rayscope {

// Tells in which stripes a task's attempts may be, in 4 bytes of memory for each. Every update must
// find its task or learn that it is new, and an index on disk would cost more than all the rest of
// writing it. The writer fills this from the blocks, and the readers in its process share it.
class TaskIdIndex {
 public:
  struct Candidates {
    std::vector<std::int64_t> stripes;  // newest first; a few have only an id with a like hash
    std::size_t most_attempts = 0;
  };

  // Returns nothing unless the index is complete.
  std::optional<Candidates> find(const TaskId& id) const;

  bool is_complete() const;
  void mark_complete();
  void clear();
  // Call these once for each attempt.
  void add(const TaskId& id, std::int64_t stripe);
  void remove(const TaskId& id, std::int64_t stripe);

 private:
  mutable Mutex mutex_;
  // An entry has some bits of the id's hash, and the low bits of the stripe.
  std::vector<std::vector<std::uint32_t>> buckets_ ABSL_GUARDED_BY(mutex_);
  std::int64_t last_stripe_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_complete_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rayscope
