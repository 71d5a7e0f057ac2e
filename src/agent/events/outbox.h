#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/counters.h"
#include "base/mutex.h"

namespace rayscope {

struct OutboxLimits {
  std::size_t batch_bytes = 2U << 20U;
  // Above this, spill() moves the oldest batches from memory to disk.
  std::size_t memory_bytes = 8U << 20U;
  std::size_t disk_bytes = 1U << 30U;
  // Memory grows to this while the disk lags behind. Then add() waits for room.
  std::size_t max_memory_bytes = 32U << 20U;
  // add() drops its events if it has waited this long, or if one write has already taken this long.
  Millis max_disk_wait = 5s;
};

// A queue of events that wait to be sent. It keeps them in memory, then on disk, and beyond that
// drops and counts them. A new Outbox on the same folder sends the files that an earlier one left.
//
// Any thread may add, one thread spills and one thread sends. No file is touched under the lock.
class Outbox {
 public:
  struct Batch {
    std::string bytes;
    std::int64_t events = 0;
  };

  Outbox(std::filesystem::path spill_folder, LossCounter& losses, OutboxLimits limits = {});

  // Never touches the disk. Afterwards, if needs_spill(), the caller must have spill() run.
  void add(std::string_view bytes, std::int64_t events);
  bool needs_spill() const;
  std::int64_t dropped() const { return dropped_; }

  // For the spilling thread. Writes batches to disk until memory is within its limit.
  void spill();

  // For the sending thread. Returns the oldest batch, or null if there is none. It returns the same
  // batch until pop() removes it.
  const Batch* peek();
  void pop();

 private:
  struct SpillFile {
    std::filesystem::path path;
    std::size_t size = 0;
    std::int64_t events = 0;
  };

  bool spill_oldest();
  std::optional<SpillFile> write_file(const Batch& batch);
  void remove_current_file();
  std::shared_ptr<const Batch> take_from_memory() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void drop(std::int64_t events);

  const std::filesystem::path folder_;
  LossCounter& losses_;
  const OutboxLimits limits_;
  std::atomic<std::int64_t> dropped_ = 0;

  // Every batch on disk is older than every batch in memory.
  mutable Mutex mutex_;
  ConditionVariable memory_freed_;
  std::deque<SpillFile> on_disk_ ABSL_GUARDED_BY(mutex_);
  std::size_t disk_used_ ABSL_GUARDED_BY(mutex_) = 0;
  std::deque<std::shared_ptr<Batch>> in_memory_ ABSL_GUARDED_BY(mutex_);
  std::size_t memory_used_ ABSL_GUARDED_BY(mutex_) = 0;
  // The batch that spill() is writing, if any, and when it began. Nothing may be appended to it.
  const Batch* being_written_ ABSL_GUARDED_BY(mutex_) = nullptr;
  Clock::time_point write_started_ ABSL_GUARDED_BY(mutex_);

  // Only the spilling thread uses this.
  std::int64_t last_file_number_ = 0;

  // Only the sending thread uses these. The file stays on disk until its batch has been sent.
  std::shared_ptr<const Batch> current_;
  std::optional<SpillFile> current_file_;
};

}  // namespace rayscope
