#include "agent/events/outbox.h"

#include <algorithm>
#include <fstream>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {

namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kLargestNumber = 999'999'999'999;
// A larger file is dropped. The server would always refuse it, which would block the queue.
constexpr std::size_t kLargestFile = 32U << 20U;

}  // namespace

// A complete file is named NUMBER-EVENTS: its place in the queue, and how many events it holds.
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
    last_file_number_ = std::max(last_file_number_, number);
  }
  std::ranges::sort(on_disk_, {}, &SpillFile::path);
}

void Outbox::add(std::string_view bytes, std::int64_t events) {
  const MutexLock lock(mutex_);
  // Waiting lets a healthy disk take a burst of any size. A hung disk must not hold up every call.
  const Deadline give_up =
      (being_written_ != nullptr ? write_started_ : Clock::now()) + limits_.max_disk_wait;
  const auto has_room = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return memory_used_ < limits_.max_memory_bytes;
  };
  if (!memory_freed_.wait_until(mutex_, give_up, has_room)) return drop(events);

  if (in_memory_.empty() || in_memory_.back().get() == being_written_ ||
      in_memory_.back()->bytes.size() + bytes.size() > limits_.batch_bytes) {
    in_memory_.push_back(std::make_shared<Batch>());
  }
  in_memory_.back()->bytes += bytes;
  in_memory_.back()->events += events;
  memory_used_ += bytes.size();
}

bool Outbox::needs_spill() const {
  const MutexLock lock(mutex_);
  return memory_used_ > limits_.memory_bytes;
}

void Outbox::spill() {
  while (spill_oldest()) {
  }
}

// Returns false if memory was within its limit.
bool Outbox::spill_oldest() {
  std::shared_ptr<const Batch> batch;
  {
    const MutexLock lock(mutex_);
    if (memory_used_ <= limits_.memory_bytes) return false;
    if (disk_used_ + in_memory_.front()->bytes.size() > limits_.disk_bytes) {
      drop(take_from_memory()->events);
      return true;
    }
    // The batch stays in the queue during the write, so that a slow disk does not delay sending.
    batch = in_memory_.front();
    being_written_ = batch.get();
    write_started_ = Clock::now();
  }
  const std::optional<SpillFile> file = write_file(*batch);
  {
    const MutexLock lock(mutex_);
    being_written_ = nullptr;
    if (!in_memory_.empty() && in_memory_.front() == batch) {
      take_from_memory();
      if (file) {
        on_disk_.push_back(*file);
        disk_used_ += file->size;
      } else {
        drop(batch->events);
      }
      return true;
    }
  }
  // The sender took the batch meanwhile, so its file is not needed.
  std::error_code ignored;
  if (file) fs::remove(file->path, ignored);
  return true;
}

std::optional<Outbox::SpillFile> Outbox::write_file(const Batch& batch) {
  std::error_code error;
  fs::create_directories(folder_, error);
  fs::permissions(folder_, fs::perms::owner_all, error);  // events may hold secrets
  const fs::path unfinished = folder_ / "unfinished";
  const fs::path path = folder_ / fmt::format("{:012}-{}", ++last_file_number_, batch.events);
  std::ofstream file(unfinished, std::ios::binary);
  file << batch.bytes;
  file.close();
  if (file) fs::rename(unfinished, path, error);
  if (file && !error) return SpillFile{path, batch.bytes.size(), batch.events};
  fs::remove(unfinished, error);
  return std::nullopt;
}

const Outbox::Batch* Outbox::peek() {
  while (!current_) {
    {
      const MutexLock lock(mutex_);
      if (on_disk_.empty()) {
        if (!in_memory_.empty()) current_ = take_from_memory();
        break;
      }
      current_file_ = on_disk_.front();
    }
    auto bytes = read_file(current_file_->path, std::min(current_file_->size, kLargestFile));
    if (bytes && bytes->size() == current_file_->size) {
      current_ = std::make_shared<const Batch>(Batch{*std::move(bytes), current_file_->events});
    } else {
      drop(current_file_->events);
      remove_current_file();
    }
  }
  return current_.get();
}

void Outbox::pop() {
  if (current_file_) remove_current_file();
  current_.reset();
}

void Outbox::remove_current_file() {
  std::error_code ignored;
  fs::remove(current_file_->path, ignored);
  current_file_.reset();
  const MutexLock lock(mutex_);
  disk_used_ -= on_disk_.front().size;
  on_disk_.pop_front();
}

std::shared_ptr<const Outbox::Batch> Outbox::take_from_memory() {
  std::shared_ptr<const Batch> oldest = std::move(in_memory_.front());
  in_memory_.pop_front();
  memory_used_ -= oldest->bytes.size();
  memory_freed_.notify_all();
  return oldest;
}

void Outbox::drop(std::int64_t events) {
  dropped_ += events;
  losses_.add(events);
}

}  // namespace rayscope
