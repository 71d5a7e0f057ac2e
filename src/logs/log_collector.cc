#include "logs/log_collector.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/compression.h"
#include "base/counters.h"
#include "base/system.h"
#include "logs/log_backups.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFiles = 500'000;
constexpr std::size_t kMaxGaps = 1000;
// Enough to reach past the fixed words that end most lines.
constexpr std::int64_t kComparedBytes = 128;
constexpr std::int64_t kChunkOverhead = 256;
constexpr int kMaxListings = 3;
constexpr int kScanPauseFactor =
    10;  // the pause after a scan, as a multiple of the time that it took
constexpr Millis kShortestScanPause = 250ms;
// How often to ask a recording that has stopped accepting logs whether it accepts them again.
constexpr Millis kRecheckPause = 10s;

LossCounter skipped_bytes("log_bytes_skipped",
                          "Bytes of logs that were written too fast to be recorded.");

// Ray rewrites these files every few seconds, so they cannot be recorded as growing logs.
bool is_snapshot(std::string_view name) {
  return name.starts_with("debug_state");
}

std::int64_t nanoseconds(const statx_timestamp& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// A range of a file's bytes. It is cut at line breaks where possible, so that a secret seldom spans
// two chunks and a gap does not begin in the middle of a line.
struct Excerpt {
  std::int64_t offset = 0;
  std::string bytes;
  bool starts_a_line = true;

  Excerpt(const LogFile& file, std::int64_t from, std::int64_t to) : offset(from) {
    const std::int64_t look_back = from > 0 ? 1 : 0;
    auto read = file.read(from - look_back, to - from + look_back);
    if (!read || std::ssize(*read) != to - from + look_back) return;
    starts_a_line = from == 0 || read->front() == '\n';
    bytes = std::move(read->erase(0, look_back));
  }

  std::int64_t end() const { return offset + std::ssize(bytes); }

  void drop_first_part_of_a_line() {
    const std::size_t cut = bytes.find('\n') + 1;
    if (starts_a_line || cut == 0 || cut == bytes.size()) return;
    bytes.erase(0, cut);
    offset += static_cast<std::int64_t>(cut);
    starts_a_line = true;
  }

  void drop_unfinished_line(bool even_the_only_one) {
    const std::size_t kept = bytes.rfind('\n') + 1;
    if (kept > 0 || even_the_only_one) bytes.resize(kept);
  }
};

}  // namespace

struct LogCollector::Batch {
  std::int64_t room = 0;
  std::vector<LogChunk> chunks;

  void add(LogChunk chunk) {
    room -= kChunkOverhead + chunk.size;
    chunks.push_back(std::move(chunk));
  }

  void add(const std::string& key, const Stream& stream, const Excerpt& excerpt, bool after_gap) {
    add({.stream = key,
         .name = stream.file.log,
         .offset = excerpt.offset,
         .size = std::ssize(excerpt.bytes),
         .packed = compress(excerpt.bytes),
         .after_gap = after_gap,
         .has_whole_lines = excerpt.starts_a_line && excerpt.bytes.ends_with('\n')});
  }
};

std::string log_folder_id(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  return fmt::format("{}.{}.{}", boot ? boot->substr(0, 18) : "", status.st_dev, status.st_ino);
}

CollectorLock::CollectorLock(const std::string& path)
    : folder_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {}

bool CollectorLock::try_take() const {
  return flock(folder_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

Result<std::int64_t> LogCollector::ship(const Send& send, std::int64_t budget,
                                        const std::function<bool()>& should_continue) {
  std::int64_t sent = 0;
  bool is_busy = false;
  bool may_scan = true;
  for (Deadline scan_at; sent < budget && should_continue();) {
    if (const auto began = Clock::now(); may_scan && began >= scan_at) {
      scan();
      scan_at = after(
          std::max<Clock::duration>(kShortestScanPause, (Clock::now() - began) * kScanPauseFactor));
    }
    const auto chunks = gather(std::min(budget - sent, limits_.call_bytes), !is_busy);
    if (chunks.empty() && Clock::now() < recheck_at_) break;
    const Result<LogReceipt> receipt = send(chunks);
    if (!receipt) {
      // The server may have stored the chunks although the call failed, so ask for their offsets.
      for (const LogChunk& chunk : chunks) {
        if (streams_.contains(chunk.stream)) streams_.at(chunk.stream).needs_offset = true;
      }
      return receipt.error();
    }
    acknowledge(chunks, *receipt);
    std::int64_t bytes = 0;
    for (const LogChunk& chunk : chunks) bytes += chunk.size;
    sent += bytes;
    is_busy = is_busy || receipt->is_busy;
    may_scan = !is_busy && bytes >= limits_.call_bytes / 2;
  }
  return sent;
}

std::map<std::string, LogCollector::ListedFile> LogCollector::list() const {
  std::map<std::string, ListedFile> found;
  std::map<std::string, std::int64_t, std::less<>> creation_times;
  std::error_code error;
  const std::size_t prefix = (fs::path(path_) / "").native().size();
  for (fs::recursive_directory_iterator
           entry(path_, fs::directory_options::skip_permission_denied, error),
       end;
       !error && entry != end && found.size() < kMaxFiles; entry.increment(error)) {
    const std::string name = entry->path().native().substr(prefix);
    struct statx status{};
    if (is_snapshot(name) || (is_event_file(name) ? without_events_ : only_events_) ||
        statx(AT_FDCWD, entry->path().c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status) != 0 ||
        !S_ISREG(status.stx_mode)) {
      continue;
    }
    // The creation time distinguishes a file from a deleted one that had the same inode.
    const std::string key =
        fmt::format("{}.{}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
    found[key] = {name, name, static_cast<std::int64_t>(status.stx_size),
                  nanoseconds(status.stx_mtime)};
    creation_times[name] = nanoseconds(status.stx_btime);
  }
  for (auto& [key, file] : found) {
    const LogGeneration generation = generation_of(file.name);
    if (generation.age == 0) continue;
    // A backup that was created after its log is a copy. The log has sent those bytes already, so
    // the copy keeps its own name.
    const auto log = creation_times.find(generation.log);
    if (log == creation_times.end() || creation_times.at(file.name) <= log->second)
      file.log = generation.log;
  }
  return found;
}

void LogCollector::scan() {
  std::map<std::string, ListedFile> found = list();
  const auto is_new_backup = [&](const auto& entry) {
    return entry.second.log != entry.second.name && !streams_.contains(entry.first);
  };
  // A listing may miss a file that is being renamed, which would then be recorded out of order.
  for (int i = 1; i < kMaxListings && std::ranges::any_of(found, is_new_backup); ++i) {
    const auto before = std::exchange(found, list());
    if (std::ranges::equal(std::views::keys(before), std::views::keys(found))) break;
  }
  std::erase_if(streams_, [&](const auto& entry) {
    const auto& [key, stream] = entry;
    if (found.contains(key)) return false;
    if (only_events_) return true;
    for (const auto& [end, start] : stream.gaps) skipped_bytes.add(end - start);
    if (stream.file.size > stream.next && unsent_ends_.size() < kMaxGaps) {
      skipped_bytes.add(stream.file.size - stream.next);
      unsent_ends_.push_back(
          {.stream = key, .name = stream.file.log, .offset = stream.file.size, .after_gap = true});
    }
    return true;
  });
  for (auto& [key, file] : found) streams_[key].file = std::move(file);
}

// The files with the smallest backlog come first, so that a flooded log delays no other.
std::vector<LogChunk> LogCollector::gather(std::int64_t budget, bool fills_gaps) {
  Batch batch{budget, unsent_ends_};
  gather_offset_queries(batch);
  std::vector<std::pair<std::int64_t, const std::string*>> with_new_bytes;
  std::vector<std::pair<std::int64_t, const std::string*>> with_gaps;
  std::int64_t new_bytes = 0;
  for (const auto& [key, stream] : streams_) {
    if (stream.needs_offset) continue;
    if (stream.next != stream.file.size || stream.compared_ns != stream.file.modified_ns)
      with_new_bytes.emplace_back(stream.file.size - stream.next, &key);
    new_bytes += std::max<std::int64_t>(0, stream.file.size - stream.next);
    std::int64_t missing = 0;
    for (const auto& [end, start] : stream.gaps) missing += end - start;
    if (missing > 0 && fills_gaps && stream.next == stream.file.size)
      with_gaps.emplace_back(missing, &key);
  }
  for (auto* files : {&with_new_bytes, &with_gaps})
    std::ranges::stable_sort(*files, {}, [](const auto& file) { return file.first; });
  for (const auto& [backlog, key] : with_new_bytes) {
    if (batch.room > 0) gather_new_bytes(*key, streams_.at(*key), new_bytes > budget, batch);
  }
  for (const auto& [missing, key] : with_gaps) {
    if (batch.room > 0) gather_gaps(*key, streams_.at(*key), batch);
  }
  return std::move(batch.chunks);
}

// Adds an empty chunk for each file whose offset is unknown. The oldest files come first, because
// the recording orders a log's files by when it first saw them.
void LogCollector::gather_offset_queries(Batch& batch) const {
  std::vector<std::tuple<std::int64_t, int, const std::string*>> oldest_first;
  for (const auto& [key, stream] : streams_) {
    if (stream.needs_offset)
      oldest_first.emplace_back(stream.file.modified_ns, -generation_of(stream.file.name).age,
                                &key);
  }
  std::ranges::sort(oldest_first);
  for (const auto& [modified_ns, negated_age, key] : oldest_first) {
    if (batch.room > 0) batch.add({*key, streams_.at(*key).file.log});
  }
}

std::optional<LogFile> LogCollector::open(const std::string& key, const Stream& stream) const {
  Result<LogFile> file = folder_.open(stream.file.name);
  if (!file || !key.starts_with(fmt::format("{}.", file->id().inode))) return {};  // just renamed
  return *std::move(file);
}

void LogCollector::gather_new_bytes(const std::string& key, Stream& stream, bool is_behind,
                                    Batch& batch) const {
  const std::optional<LogFile> file = open(key, stream);
  if (!file) return;
  const auto before =
      file->read(stream.next - std::ssize(stream.last_bytes), std::ssize(stream.last_bytes));
  if (file->size() < stream.next || (before && *before != stream.last_bytes))
    return batch.add({.stream = key, .name = stream.file.log, .restarts = true});
  stream.compared_ns = stream.file.modified_ns;

  const std::int64_t size = stream.file.size;
  const bool skips = is_behind && size - stream.next > 3 * limits_.chunk_bytes;
  for (std::int64_t offset = stream.next; offset < size && (batch.room > 0 || skips);) {
    // A file's start is never skipped, so a gap there always means that retention deleted it.
    const bool after_gap = skips && offset > 0 && offset < size - limits_.chunk_bytes;
    if (after_gap) offset = size - limits_.chunk_bytes;
    Excerpt excerpt(*file, offset, std::min(size, offset + limits_.chunk_bytes));
    // The server reads events out of each chunk, so it has to hold whole lines.
    if (excerpt.end() < size || is_event_file(stream.file.name))
      excerpt.drop_unfinished_line(excerpt.end() == size);
    if (after_gap) excerpt.drop_first_part_of_a_line();
    if (excerpt.bytes.empty()) return;
    batch.add(key, stream, excerpt, after_gap);
    stream.last_bytes_sent = excerpt.bytes.substr(
        excerpt.bytes.size() - std::min(std::ssize(excerpt.bytes), kComparedBytes));
    offset = excerpt.end();
  }
}

void LogCollector::gather_gaps(const std::string& key, const Stream& stream, Batch& batch) const {
  const std::optional<LogFile> file = open(key, stream);
  if (!file) return;
  const auto before =
      file->read(stream.next - std::ssize(stream.last_bytes), std::ssize(stream.last_bytes));
  if (!before || *before != stream.last_bytes) return;  // truncated since the scan
  for (const auto& [gap_end, start] : stream.gaps | std::views::reverse) {
    for (std::int64_t end = gap_end; end > start && batch.room > 0;) {
      Excerpt excerpt(*file, std::max(start, end - limits_.chunk_bytes), end);
      if (excerpt.offset > start) excerpt.drop_first_part_of_a_line();
      if (excerpt.bytes.empty()) return;
      batch.add(key, stream, excerpt, false);
      end = excerpt.offset;
    }
  }
}

void LogCollector::acknowledge(const std::vector<LogChunk>& chunks, const LogReceipt& receipt) {
  unsent_ends_.clear();
  only_events_ = receipt.wants_only_events;
  recheck_at_ = only_events_ ? after(kRecheckPause) : Deadline::max();
  if (only_events_) {
    std::erase_if(streams_,
                  [](const auto& entry) { return !is_event_file(entry.second.file.name); });
  }
  const bool is_another_store = std::exchange(store_id_, receipt.store_id) != receipt.store_id;
  if (is_another_store) {
    for (auto& [key, stream] : streams_) stream = {stream.file};
  }
  for (std::size_t i = 0; i < std::min(chunks.size(), receipt.next_offsets.size()); ++i) {
    const LogChunk& chunk = chunks[i];
    const auto found = streams_.find(chunk.stream);
    if (found == streams_.end() || (is_another_store && chunk.size > 0)) continue;
    Stream& stream = found->second;
    const std::int64_t next = receipt.next_offsets[i];
    const std::int64_t end = chunk.offset + chunk.size;
    if (chunk.size == 0) {
      if (next != stream.next || chunk.restarts) stream.last_bytes.clear();
      stream.needs_offset = false;
      stream.next = next;
      stream.gaps.clear();
      for (const LogGap& gap : receipt.gaps) {
        if (gap.stream == chunk.stream) stream.gaps[gap.end] = gap.start;
      }
    } else if (const auto gap = stream.gaps.extract(end)) {
      if (gap.mapped() < chunk.offset) stream.gaps[chunk.offset] = gap.mapped();
    } else if (next == end) {
      if (chunk.after_gap) stream.gaps[chunk.offset] = stream.next;
      stream.next = next;
      stream.last_bytes = stream.last_bytes_sent;
    } else {
      stream.needs_offset = true;
    }
    give_up_old_gaps(stream);
  }
}

void LogCollector::give_up_old_gaps(Stream& stream) const {
  while (!stream.gaps.empty()) {
    const auto [end, start] = *stream.gaps.begin();
    if (stream.gaps.size() <= kMaxGaps && end > stream.next - limits_.max_backlog) return;
    skipped_bytes.add(end - start);
    stream.gaps.erase(end);
  }
}

}  // namespace rayscope
