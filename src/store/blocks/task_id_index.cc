#include "store/blocks/task_id_index.h"

namespace rayscope {
namespace {

constexpr unsigned kBucketBits = 16;
// After 268M tasks, an entry stands for several stripes.
constexpr unsigned kStripeBits = 18;
constexpr std::uint32_t kStripeMask = (1U << kStripeBits) - 1;

std::size_t bucket_of(std::uint64_t hash) {
  return hash >> (64 - kBucketBits);
}

std::uint32_t entry_of(std::uint64_t hash, std::int64_t stripe) {
  return (static_cast<std::uint32_t>(hash >> kBucketBits) & ~kStripeMask) |
         (static_cast<std::uint32_t>(stripe) & kStripeMask);
}

}  // namespace

std::optional<TaskIdIndex::Candidates> TaskIdIndex::find(const TaskId& id) const {
  const std::uint64_t hash = id.hash();
  const std::uint32_t wanted = entry_of(hash, 0);
  Candidates found;
  const MutexLock lock(mutex_);
  if (!is_complete_) return std::nullopt;
  if (buckets_.empty()) return found;
  for (const std::uint32_t entry : buckets_[bucket_of(hash)]) {
    if ((entry ^ wanted) > kStripeMask) [[likely]]
      continue;
    ++found.most_attempts;
    for (std::int64_t stripe = entry & kStripeMask; stripe <= last_stripe_;
         stripe += kStripeMask + 1)
      found.stripes.push_back(stripe);
  }
  std::ranges::sort(found.stripes, std::greater());
  found.stripes.erase(std::ranges::unique(found.stripes).begin(), found.stripes.end());
  return found;
}

bool TaskIdIndex::is_complete() const {
  const MutexLock lock(mutex_);
  return is_complete_;
}

void TaskIdIndex::mark_complete() {
  const MutexLock lock(mutex_);
  is_complete_ = true;
}

void TaskIdIndex::clear() {
  const MutexLock lock(mutex_);
  is_complete_ = false;
  buckets_.clear();
  last_stripe_ = 0;
}

void TaskIdIndex::add(const TaskId& id, std::int64_t stripe) {
  const std::uint64_t hash = id.hash();
  const MutexLock lock(mutex_);
  buckets_.resize(std::size_t{1} << kBucketBits);
  std::vector<std::uint32_t>& bucket = buckets_[bucket_of(hash)];
  // All buckets fill at the same pace, so doubling them would double the whole index at once.
  if (bucket.size() == bucket.capacity()) bucket.reserve(bucket.size() + bucket.size() / 8 + 6);
  bucket.push_back(entry_of(hash, stripe));
  last_stripe_ = std::max(last_stripe_, stripe);
}

void TaskIdIndex::remove(const TaskId& id, std::int64_t stripe) {
  const std::uint64_t hash = id.hash();
  const MutexLock lock(mutex_);
  if (buckets_.empty()) return;
  std::vector<std::uint32_t>& bucket = buckets_[bucket_of(hash)];
  if (const auto entry = std::ranges::find(bucket, entry_of(hash, stripe)); entry != bucket.end())
    bucket.erase(entry);
}

}  // namespace rayscope
