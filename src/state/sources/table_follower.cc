#include "state/sources/table_follower.h"

#include <algorithm>

#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::size_t kRowsPerWrite = 500;
constexpr std::hash<std::string_view> kHash;

}  // namespace

Result<bool> TableFollower::take(std::span<const TableEntry> entries, Clock::time_point read_at,
                                 bool whole) {
  std::vector<const TableEntry*> changed = changed_among(entries, read_at);
  std::ranges::stable_sort(changed, {}, &TableEntry::created);
  for (std::span left(changed); !left.empty();) {
    const std::size_t count = std::min(kRowsPerWrite, left.size());
    TRY(write(left.first(count), read_at));
    left = left.subspan(count);
  }
  if (!whole) return !changed.empty();
  TRY_ASSIGN(const bool removed, remove_absent(entries, read_at));
  return removed || !changed.empty();
}

std::vector<const TableEntry*> TableFollower::changed_among(std::span<const TableEntry> entries,
                                                            Clock::time_point read_at) {
  std::vector<const TableEntry*> changed;
  for (const TableEntry& entry : entries) {
    const std::size_t hash = kHash(entry.bytes);
    const MutexLock lock(mutex_);
    const auto known = known_.find(kHash(entry.id));
    if (known != known_.end() && known->second.hash == hash) {
      known->second.read_at = std::max(known->second.read_at, read_at);
    } else {
      changed.push_back(&entry);
    }
  }
  return changed;
}

Status TableFollower::write(std::span<const TableEntry* const> entries, Clock::time_point read_at) {
  std::vector<Row> rows;
  for (const TableEntry* entry : entries) {
    TRY_ASSIGN(rows.emplace_back(), decode_entry(resource_, *entry, decoding_));
  }
  TRY(store_.write({resource_, rows, "", read_at}));
  const MutexLock lock(mutex_);
  for (const TableEntry* entry : entries) {
    Known& known = known_[kHash(entry->id)];
    // If two reads overlapped, the store may have kept either version.
    known = known.read_at > read_at ? Known{0, known.read_at} : Known{kHash(entry->bytes), read_at};
  }
  return {};
}

Result<bool> TableFollower::remove_absent(std::span<const TableEntry> entries,
                                          Clock::time_point read_at) {
  {
    const MutexLock lock(mutex_);
    if (std::erase_if(known_, [&](const auto& known) { return known.second.read_at < read_at; }) >
        0)
      knows_every_row_ = false;
  }
  if (knows_every_row_) return false;
  std::vector<std::string> keys;
  for (const TableEntry& entry : entries) keys.push_back(to_hex(entry.id));
  TRY(store_.write({resource_, {}, "", read_at, true, keys}));
  knows_every_row_ = true;
  return true;
}

}  // namespace rayscope
