#include "agent/events/outbox.h"

#include <algorithm>
#include <fstream>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {

namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLargestNumber = 999'999'999'999;
// The server would refuse a larger batch for ever, and all that waits behind it with it.
constexpr std::size_t kLargestFile = 32U << 20U;

}  // namespace

// A file is named NUMBER-EVENTS once it is whole.
Outbox::Outbox(fs::path spill_folder, LossCounter& losses, OutboxLimits limits)
    : folder_(std::move(spill_folder)), losses_(losses), limits_(limits) {
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder_, error)) {
    const std::string name = entry.path().filename();
    const auto parts = split(name, '-');
    const std::size_t size = entry.file_size(error);
    const std::int64_t number = parse_int(parts.front()).value_or(-1);
    const std::int64_t events = parse_int(parts.back()).value_or(-1);
    if (error || parts.size() != 2 || number < 0 || number > kLargestNumber || events < 0 ||
        events > kLargestNumber) {
      continue;
    }
    on_disk_.push_back({entry.path(), size, events});
    disk_used_ += size;
    last_number_ = std::max(last_number_, number);
  }
  std::ranges::sort(on_disk_, {}, &Spilled::path);
}

void Outbox::add(std::string_view bytes, std::int64_t events) {
  const std::scoped_lock lock(mutex_);
  if (in_memory_.empty() || in_memory_.back().bytes.size() + bytes.size() > limits_.batch_bytes)
    in_memory_.emplace_back();
  in_memory_.back().bytes += bytes;
  in_memory_.back().events += events;
  memory_used_ += bytes.size();
  while (memory_used_ > limits_.memory_bytes) {
    spill(in_memory_.front());
    memory_used_ -= in_memory_.front().bytes.size();
    in_memory_.pop_front();
  }
}

const Outbox::Batch* Outbox::peek() {
  const std::scoped_lock lock(mutex_);
  while (!current_ && !on_disk_.empty()) {
    const Spilled& oldest = on_disk_.front();
    auto bytes = read_file(oldest.path, std::min(oldest.size, kLargestFile));
    current_is_on_disk_ = bytes && bytes->size() == oldest.size;
    if (current_is_on_disk_) {
      current_ = {*std::move(bytes), oldest.events};
    } else {
      drop(oldest.events);
      forget_oldest_file();
    }
  }
  if (!current_ && !in_memory_.empty()) {
    current_ = std::move(in_memory_.front());
    in_memory_.pop_front();
    memory_used_ -= current_->bytes.size();
  }
  return current_ ? &*current_ : nullptr;
}

void Outbox::pop() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(current_is_on_disk_, false)) forget_oldest_file();
  current_.reset();
}

void Outbox::spill(const Batch& batch) {
  if (disk_used_ + batch.bytes.size() > limits_.disk_bytes) return drop(batch.events);
  std::error_code error;
  fs::create_directories(folder_, error);
  fs::permissions(folder_, fs::perms::owner_all, error);  // events quote runtime environments
  const fs::path unfinished = folder_ / "unfinished";
  const fs::path path = folder_ / fmt::format("{:012}-{}", ++last_number_, batch.events);
  std::ofstream file(unfinished, std::ios::binary);
  file << batch.bytes;
  file.close();
  if (file) fs::rename(unfinished, path, error);
  if (!file || error) {
    fs::remove(unfinished, error);
    return drop(batch.events);
  }
  on_disk_.push_back({path, batch.bytes.size(), batch.events});
  disk_used_ += batch.bytes.size();
}

void Outbox::drop(std::int64_t events) {
  dropped_ += events;
  losses_.add(events);
}

void Outbox::forget_oldest_file() {
  std::error_code ignored;
  fs::remove(on_disk_.front().path, ignored);
  disk_used_ -= on_disk_.front().size;
  on_disk_.pop_front();
}

}  // namespace rayscope
