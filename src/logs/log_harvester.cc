#include "logs/log_harvester.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/compression.h"
#include "base/counters.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFiles = 500'000;
constexpr std::int64_t kRemembered = 32;
constexpr std::int64_t kChunkOverhead = 256;

LossCounter skipped_bytes("log_bytes_skipped",
                          "Bytes of logs that were written too fast to be recorded.");

// Ray writes these anew every few seconds.
bool is_snapshot(std::string_view name) {
  return name.starts_with("debug_state");
}

}  // namespace

void LogHarvester::scan() {
  std::map<std::string, Stream> found;
  std::error_code error;
  const std::size_t prefix = (fs::path(path_) / "").native().size();
  for (fs::recursive_directory_iterator
           entry(path_, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end && found.size() < kMaxFiles; entry.increment(error)) {
    std::string name = entry->path().native().substr(prefix);
    struct statx status{};
    if (is_snapshot(name) || (only_events_ && !is_event_file(name)) ||
        statx(AT_FDCWD, entry->path().c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status) != 0 ||
        !S_ISREG(status.stx_mode)) {
      continue;
    }
    // The time of birth tells a file from an earlier one that had its inode.
    const std::string key =
        fmt::format("{}.{}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    auto known = streams_.extract(key);
    Stream& stream = known ? found.insert(std::move(known)).position->second : found[key];
    stream.name = std::move(name);
    stream.size = static_cast<std::int64_t>(status.stx_size);
  }
  streams_ = std::move(found);
}

std::vector<LogChunk> LogHarvester::gather(std::int64_t budget) {
  scan();
  std::vector<std::pair<std::int64_t, const std::string*>> behind;
  for (const auto& [key, stream] : streams_) {
    if (stream.next != stream.size)
      behind.emplace_back(stream.next ? stream.size - *stream.next : stream.size, &key);
  }
  std::ranges::stable_sort(behind, {}, [](const auto& file) { return file.first; });
  std::vector<LogChunk> chunks;
  for (const auto& [backlog, key] : behind) {
    if (budget > 0) gather_from(*key, streams_.at(*key), budget, chunks);
  }
  return chunks;
}

void LogHarvester::gather_from(const std::string& key, Stream& stream, std::int64_t& budget,
                               std::vector<LogChunk>& chunks) const {
  budget -= kChunkOverhead;
  if (!stream.next) return chunks.push_back({key, stream.name});
  const Result<LogFile> file = folder_.open(stream.name);
  if (!file || !key.starts_with(fmt::format("{}.", file->id().inode))) return;  // renamed just now

  std::int64_t offset = *stream.next;
  const auto before =
      file->read(offset - std::ssize(stream.last_bytes), std::ssize(stream.last_bytes));
  if (stream.size < offset || (before && *before != stream.last_bytes)) {
    stream.last_bytes_sent.clear();
    return chunks.push_back({.stream = key, .name = stream.name, .restarts = true});
  }
  bool after_gap = stream.size - offset > limits_.max_backlog;
  if (after_gap) offset = stream.size - limits_.max_backlog / 16;
  while (offset < stream.size && budget > 0) {
    auto bytes = file->read(offset, limits_.chunk_bytes);
    // The server reads events out of each chunk, so it has to hold whole lines.
    if (bytes && is_event_file(stream.name) &&
        (std::ssize(*bytes) < limits_.chunk_bytes || bytes->find('\n') != std::string::npos)) {
      bytes->resize(bytes->rfind('\n') + 1);
    }
    if (!bytes || bytes->empty()) return;
    chunks.push_back({key, stream.name, offset, std::ssize(*bytes), compress(*bytes),
                      std::exchange(after_gap, false)});
    stream.last_bytes_sent =
        bytes->substr(bytes->size() - std::min(std::ssize(*bytes), kRemembered));
    offset += std::ssize(*bytes);
    budget -= std::ssize(*bytes);
  }
}

void LogHarvester::acknowledge(const std::vector<LogChunk>& chunks, const LogReceipt& receipt) {
  only_events_ = receipt.wants_only_events;
  if (std::exchange(store_id_, receipt.store_id) != receipt.store_id) {
    for (auto& [key, stream] : streams_) stream = {stream.name, stream.size};
  }
  for (std::size_t i = 0; i < std::min(chunks.size(), receipt.next_offsets.size()); ++i) {
    const LogChunk& chunk = chunks[i];
    const auto found = streams_.find(chunk.stream);
    if (found == streams_.end()) continue;
    Stream& stream = found->second;
    if (chunk.after_gap) skipped_bytes.add(chunk.offset - stream.next.value_or(0));
    stream.next = receipt.next_offsets[i];
    stream.last_bytes =
        chunk.size > 0 && stream.next == chunk.offset + chunk.size ? stream.last_bytes_sent : "";
  }
}

}  // namespace rayscope
