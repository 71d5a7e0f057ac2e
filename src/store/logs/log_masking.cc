#include "store/logs/log_masking.h"

#include <deque>
#include <limits>

#include "base/compression.h"
#include "store/connection.h"
#include "store/store.h"

namespace rayscope {
namespace {

// How far a line is followed on each side of a chunk.
constexpr std::int64_t kLongestSecret = 8192;
constexpr int kMostNeighbours = 16;

constexpr const char* kById = "SELECT id, file, offset, size, packed FROM log_chunks WHERE id = ?";
constexpr const char* kBefore =
    "SELECT id, file, offset, size, packed FROM log_chunks WHERE file = ? AND offset < ? ORDER BY "
    "offset DESC LIMIT 1";
constexpr const char* kAt =
    "SELECT id, file, offset, size, packed FROM log_chunks WHERE file = ? AND offset = ?";

struct Chunk {
  std::int64_t id = 0;
  std::int64_t file = 0;
  std::int64_t offset = 0;
  std::string bytes;

  std::int64_t end() const { return offset + std::ssize(bytes); }
};

template <typename... Keys>
std::optional<Chunk> load(Connection& connection, const char* sql, Keys... keys) {
  SQLite::Statement& find = connection.prepared(sql);
  SQLite::bind(find, keys...);
  if (!find.executeStep()) return std::nullopt;
  auto bytes = decompress(find.getColumn("packed").getString(), find.getColumn("size").getInt64());
  if (!bytes) return std::nullopt;
  return Chunk{find.getColumn("id").getInt64(), find.getColumn("file").getInt64(),
               find.getColumn("offset").getInt64(), *std::move(bytes)};
}

std::deque<Chunk> with_neighbours(Connection& connection, Chunk middle) {
  const std::int64_t file = middle.file;
  const std::int64_t floor = middle.offset - kLongestSecret;
  const std::int64_t ceiling = middle.end() + kLongestSecret;
  std::deque<Chunk> run;
  run.push_back(std::move(middle));
  for (int i = 0; i < kMostNeighbours && run.front().offset > floor; ++i) {
    auto before = load(connection, kBefore, file, run.front().offset);
    if (!before || before->end() != run.front().offset || before->bytes.ends_with('\n')) break;
    run.push_front(*std::move(before));
  }
  for (int i = 0; i < kMostNeighbours && run.back().end() < ceiling; ++i) {
    auto next = run.back().bytes.ends_with('\n') ? std::nullopt
                                                 : load(connection, kAt, file, run.back().end());
    if (!next) break;
    run.push_back(*std::move(next));
  }
  return run;
}

// Returns the chunks that the mask changes, with their masked bytes.
std::vector<Chunk> changed_chunks(Connection& connection, std::int64_t id, const LogMask& mask) {
  std::optional<Chunk> middle = load(connection, kById, id);
  if (!middle) return {};
  const std::deque<Chunk> run = with_neighbours(connection, *std::move(middle));
  std::string text;
  for (const Chunk& chunk : run) text += chunk.bytes;
  mask(text);
  std::vector<Chunk> changed;
  for (const Chunk& chunk : run) {
    const std::string_view masked =
        std::string_view(text).substr(chunk.offset - run.front().offset, chunk.bytes.size());
    if (masked != chunk.bytes) changed.push_back({.id = chunk.id, .bytes = std::string(masked)});
  }
  return changed;
}

}  // namespace

void mask_stored_chunk(Connection& connection, std::int64_t id, const LogMask& mask) {
  for (const Chunk& chunk : changed_chunks(connection, id, mask)) {
    const std::string packed = compress(chunk.bytes);
    SQLite::Statement& replace =
        connection.prepared("UPDATE log_chunks SET packed = ? WHERE id = ?");
    replace.bind(1, packed.data(), static_cast<int>(packed.size()));
    replace.bind(2, chunk.id);
    replace.exec();
  }
}

Status mask_stored_logs(Store& store, std::int64_t since_ms, const LogMask& mask,
                        Deadline deadline) {
  for (std::int64_t id = std::numeric_limits<std::int64_t>::max(); Clock::now() < deadline;) {
    bool is_recent = false;
    bool must_change = false;
    // Few chunks change, so the search is a read and does not block the writer.
    TRY(store.read(sooner(deadline, 30s), [&](Reader& reader) {
      SQLite::Statement& earlier = reader.connection().prepared(
          "SELECT id, time_ms FROM log_chunks WHERE id < ? ORDER BY id DESC LIMIT 1");
      earlier.bind(1, id);
      is_recent = earlier.executeStep() && earlier.getColumn("time_ms").getInt64() >= since_ms;
      if (!is_recent) return;
      id = earlier.getColumn("id").getInt64();
      must_change = !changed_chunks(reader.connection(), id, mask).empty();
    }));
    if (!is_recent) return {};
    if (!must_change) continue;
    TRY(store.change(
        [&](Connection& connection, TaskWriter&) { mask_stored_chunk(connection, id, mask); }));
  }
  return Error{ErrorKind::Timeout, "there was no time to mask the recorded logs"};
}

}  // namespace rayscope
