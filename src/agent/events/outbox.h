#pragma once

#include <deque>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>

#include "base/counters.h"

namespace rayscope {

struct OutboxLimits {
  std::size_t batch_bytes = 2U << 20U;
  std::size_t memory_bytes = 8U << 20U;
  std::size_t disk_bytes = 1U << 30U;
};

// Events on their way out: in memory, then on disk, and beyond that dropped and counted.
// What is on disk is found again by the next agent.
class Outbox {
 public:
  struct Batch {
    std::string bytes;
    std::int64_t events = 0;
  };

  Outbox(std::filesystem::path spill_folder, LossCounter& losses, OutboxLimits limits = {});

  // From any thread.
  void add(std::string_view bytes, std::int64_t events);
  std::int64_t dropped() const { return dropped_; }

  // From one thread. The oldest batch, which stays the same until pop(); null if there is none.
  const Batch* peek();
  void pop();

 private:
  struct Spilled {
    std::filesystem::path path;
    std::size_t size = 0;
    std::int64_t events = 0;
  };

  void spill(const Batch& batch);
  void drop(std::int64_t events);
  void forget_oldest_file();

  const std::filesystem::path folder_;
  LossCounter& losses_;
  const OutboxLimits limits_;
  std::atomic<std::int64_t> dropped_ = 0;

  std::mutex mutex_;
  std::deque<Batch> in_memory_;
  std::size_t memory_used_ = 0;
  std::deque<Spilled> on_disk_;
  std::size_t disk_used_ = 0;
  std::int64_t last_number_ = 0;
  std::optional<Batch> current_;
  bool current_is_on_disk_ = false;
};

}  // namespace rayscope
