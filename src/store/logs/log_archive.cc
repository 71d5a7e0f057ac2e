#include "store/logs/log_archive.h"

#include <limits>

#include "base/compression.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/logs/log_masking.h"

namespace rayscope {
namespace {

struct StoredFile {
  std::int64_t id = 0;
  std::int64_t size = 0;
};

StoredFile find_or_add(Connection& connection, const std::string& folder, const LogChunk& chunk) {
  SQLite::Statement& latest = connection.prepared(
      "SELECT id, size, name FROM log_files WHERE folder = ? AND stream = ? ORDER BY id DESC LIMIT "
      "1");
  SQLite::bind(latest, folder, chunk.stream);
  std::string name = chunk.name;
  if (latest.executeStep()) {
    const StoredFile file{latest.getColumn("id").getInt64(), latest.getColumn("size").getInt64()};
    if (!chunk.restarts || file.size == 0) return file;
    name = latest.getColumn("name").getString();
  }
  SQLite::Statement& add =
      connection.prepared("INSERT INTO log_files (folder, stream, name, size) VALUES (?, ?, ?, 0)");
  SQLite::bind(add, folder, chunk.stream, name);
  add.exec();
  return {connection.database().getLastInsertRowid()};
}

bool lies_in_a_gap(Connection& connection, const StoredFile& file, const LogChunk& chunk) {
  if (chunk.offset < 0 || chunk.size > file.size - chunk.offset) return false;
  SQLite::Statement& before = connection.prepared(
      "SELECT offset + size FROM log_chunks WHERE file = ? AND offset < ? ORDER BY offset DESC "
      "LIMIT 1");
  SQLite::bind(before, file.id, chunk.offset + chunk.size);
  return !before.executeStep() || before.getColumn(0).getInt64() <= chunk.offset;
}

std::int64_t append_chunk(Connection& connection, const std::string& folder, const LogChunk& chunk,
                          const LogMask& mask) {
  const StoredFile file = find_or_add(connection, folder, chunk);
  const bool follows = chunk.after_gap ? chunk.offset >= file.size : chunk.offset == file.size;
  if (chunk.size > 0 && (follows || lies_in_a_gap(connection, file, chunk))) {
    SQLite::Statement& add = connection.prepared(
        "INSERT INTO log_chunks (file, offset, size, time_ms, packed) VALUES (?, ?, ?, ?, ?)");
    SQLite::bind(add, file.id, chunk.offset, chunk.size, unix_ms());
    add.bind(5, chunk.packed.data(), static_cast<int>(chunk.packed.size()));
    add.exec();
    if (mask && !chunk.has_whole_lines)
      mask_stored_chunk(connection, connection.database().getLastInsertRowid(), mask);
  }
  if (!follows || chunk.offset + chunk.size <= file.size) return file.size;
  SQLite::Statement& grow = connection.prepared("UPDATE log_files SET size = ? WHERE id = ?");
  SQLite::bind(grow, chunk.offset + chunk.size, file.id);
  grow.exec();
  return chunk.offset + chunk.size;
}

// A gap may be filled late, so this goes by the end of the last chunk that came earlier.
std::int64_t offset_at(Connection& connection, std::int64_t file, std::int64_t time_ms) {
  if (time_ms == 0) return 0;
  SQLite::Statement& end = connection.prepared(
      "SELECT offset + size FROM log_chunks WHERE file = ? AND time_ms < ? ORDER BY offset DESC "
      "LIMIT 1");
  SQLite::bind(end, file, time_ms);
  return end.executeStep() ? end.getColumn(0).getInt64() : 0;
}

void add_gaps(Connection& connection, const std::string& folder, const std::string& stream,
              std::vector<LogGap>& gaps) {
  SQLite::Statement& chunks = connection.prepared(
      "SELECT offset, offset + chunk.size AS chunk_end, latest.size AS file_size FROM "
      "(SELECT id, size FROM log_files WHERE folder = ? AND stream = ? ORDER BY id DESC LIMIT 1) "
      "AS latest JOIN log_chunks AS chunk ON "
      "file = latest.id ORDER BY offset");
  SQLite::bind(chunks, folder, stream);
  std::optional<std::int64_t> end;
  std::int64_t size = 0;
  while (chunks.executeStep()) {
    const std::int64_t offset = chunks.getColumn("offset").getInt64();
    if (end && *end < offset) gaps.push_back({stream, *end, offset});
    end = chunks.getColumn("chunk_end").getInt64();
    size = chunks.getColumn("file_size").getInt64();
  }
  if (end && *end < size) gaps.push_back({stream, *end, size});
}

}  // namespace

Status LogArchive::add_node(const std::string& node_id, const std::string& folder) {
  return store_.change([&](Connection& connection, TaskWriter&) {
    SQLite::Statement& named =
        connection.prepared("DELETE FROM log_folders WHERE node_id = ? AND folder = ?");
    SQLite::bind(named, std::string(kUnregisteredHead), folder);
    named.exec();
    SQLite::Statement& add =
        connection.prepared("INSERT OR REPLACE INTO log_folders VALUES (?, ?)");
    SQLite::bind(add, node_id, folder);
    add.exec();
  });
}

Result<std::vector<std::int64_t>> LogArchive::append(const std::string& folder,
                                                     const std::vector<LogChunk>& chunks,
                                                     const LogMask& mask) {
  std::vector<std::int64_t> next;
  TRY(store_.change([&](Connection& connection, TaskWriter&) {
    next.clear();
    for (const LogChunk& chunk : chunks)
      next.push_back(append_chunk(connection, folder, chunk, mask));
  }));
  return next;
}

Result<std::vector<LogGap>> LogArchive::gaps(const std::string& folder,
                                             const std::vector<LogChunk>& chunks,
                                             Deadline deadline) {
  std::vector<LogGap> gaps;
  if (std::ranges::count(chunks, 0, &LogChunk::size) == 0) return gaps;
  TRY(store_.read(deadline, [&](Reader& reader) {
    for (const LogChunk& chunk : chunks) {
      if (chunk.size == 0) add_gaps(reader.connection(), folder, chunk.stream, gaps);
    }
  }));
  return gaps;
}

Result<std::vector<std::string>> LogArchive::node_ids(Deadline deadline) {
  std::vector<std::string> ids;
  TRY(store_.read(deadline, [&](Reader& reader) {
    SQLite::Statement& list = reader.connection().prepared("SELECT node_id FROM log_folders");
    while (list.executeStep()) ids.push_back(list.getColumn(0).getString());
  }));
  return ids;
}

Result<std::string> LogArchive::folder_of(const std::string& node_id, Deadline deadline) {
  std::string folder;
  TRY(store_.read(deadline, [&](Reader& reader) {
    SQLite::Statement& find =
        reader.connection().prepared("SELECT folder FROM log_folders WHERE node_id = ?");
    find.bind(1, node_id);
    if (find.executeStep()) folder = find.getColumn(0).getString();
  }));
  return folder;
}

Result<std::vector<std::string>> LogArchive::names(const std::string& node_id, Deadline deadline) {
  std::vector<std::string> names;
  TRY(store_.read(deadline, [&](Reader& reader) {
    SQLite::Statement& list = reader.connection().prepared(
        "SELECT DISTINCT name FROM log_files JOIN log_folders USING (folder) WHERE node_id = ? "
        "ORDER BY name");
    list.bind(1, node_id);
    while (list.executeStep()) names.push_back(list.getColumn(0).getString());
  }));
  return names;
}

Result<std::vector<std::int64_t>> LogArchive::sizes(const std::string& node_id,
                                                    const std::string& name, Deadline deadline) {
  std::vector<std::int64_t> sizes;
  TRY(store_.read(deadline, [&](Reader& reader) {
    SQLite::Statement& list = reader.connection().prepared(
        "SELECT size FROM log_files JOIN log_folders USING (folder) WHERE node_id = ? AND name = ? "
        "ORDER BY id");
    SQLite::bind(list, node_id, name);
    while (list.executeStep()) sizes.push_back(list.getColumn(0).getInt64());
  }));
  return sizes;
}

Result<std::vector<std::pair<std::int64_t, std::int64_t>>> LogArchive::bytes_before(
    const std::string& node_id, const std::string& name, std::int64_t time_ms, Deadline deadline) {
  std::vector<std::pair<std::int64_t, std::int64_t>> files;
  TRY(store_.read(deadline, [&](Reader& reader) {
    SQLite::Statement& list = reader.connection().prepared(
        "SELECT id, size FROM log_files JOIN log_folders USING (folder) WHERE node_id = ? AND "
        "name = ? ORDER BY id");
    SQLite::bind(list, node_id, name);
    while (list.executeStep()) {
      files.emplace_back(offset_at(reader.connection(), list.getColumn("id").getInt64(), time_ms),
                         list.getColumn("size").getInt64());
    }
  }));
  return files;
}

Result<std::vector<RecordedFile>> LogArchive::files(const std::string& node_id,
                                                    const LogRange& range, Deadline deadline) {
  std::vector<RecordedFile> found;
  TRY(store_.read(deadline, [&](Reader& reader) {
    // An offset refers to one file on the node. If the log was rotated, take the latest file that
    // is long enough.
    SQLite::Statement files(
        reader.connection().database(),
        fmt::format("SELECT id, size FROM log_files JOIN log_folders USING (folder) WHERE node_id "
                    "= ? AND name = ? {}",
                    range.start
                        ? fmt::format("ORDER BY size > {} DESC, id DESC LIMIT 1", *range.start)
                        : "ORDER BY id"));
    SQLite::bind(files, node_id, range.file);
    while (files.executeStep()) {
      const std::int64_t start = std::max(
          range.start.value_or(0),
          offset_at(reader.connection(), files.getColumn("id").getInt64(), range.since_ms));
      const std::int64_t end =
          std::min(range.end.value_or(std::numeric_limits<std::int64_t>::max()),
                   files.getColumn("size").getInt64());
      RecordedFile& file = found.emplace_back(std::max<std::int64_t>(0, end - start));
      SQLite::Statement& chunks = reader.connection().prepared(
          "SELECT id, offset, size FROM log_chunks WHERE file = ? AND offset + size > ? AND offset "
          "< ? ORDER BY offset");
      SQLite::bind(chunks, files.getColumn("id").getInt64(), start, end);
      while (start < end && chunks.executeStep()) {
        const std::int64_t offset = chunks.getColumn("offset").getInt64();
        const std::int64_t size = chunks.getColumn("size").getInt64();
        file.pieces.emplace_back(chunks.getColumn("id").getInt64(), size,
                                 std::max(start, offset) - offset, std::min(end - offset, size),
                                 std::max(start, offset) - start);
      }
    }
  }));
  return found;
}

Result<std::int64_t> LogArchive::missing_bytes(const std::string& node_id, const LogRange& range,
                                               Deadline deadline) {
  TRY_ASSIGN(const auto found, files(node_id, range, deadline));
  std::int64_t missing = 0;
  for (const RecordedFile& file : found) {
    missing += file.size;
    for (const Piece& piece : file.pieces) missing -= piece.to - piece.from;
  }
  return missing;
}

Result<std::string> LogArchive::load(const Piece& piece, Millis timeout) {
  std::optional<std::string> packed;
  TRY(store_.read(after(timeout), [&](Reader& reader) {
    SQLite::Statement& find =
        reader.connection().prepared("SELECT packed FROM log_chunks WHERE id = ?");
    find.bind(1, piece.chunk_id);
    if (find.executeStep()) packed = find.getColumn(0).getString();
  }));
  if (!packed)
    return Error{ErrorKind::Unavailable,
                 "retention deleted part of the log while it was being read."};
  TRY_ASSIGN(const std::string bytes, decompress(*packed, piece.chunk_size));
  return bytes.substr(piece.from, piece.to - piece.from);
}

Result<std::int64_t> LogArchive::keep_last_lines(std::vector<Piece>& pieces, std::int64_t lines,
                                                 Millis timeout) {
  if (lines == 0) pieces.clear();
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
    TRY_ASSIGN(const std::string bytes, load(*piece, timeout));
    // The last byte ends the last line, whatever it is.
    for (std::int64_t at = std::ssize(bytes) - (piece == pieces.rbegin() ? 2 : 1); at >= 0; --at) {
      if (bytes[at] != '\n' || --lines > 0) continue;
      piece->from += at + 1;
      piece->position += at + 1;
      pieces.erase(pieces.begin(), std::prev(piece.base()));
      return pieces.front().position;
    }
  }
  return 0;
}

Result<std::string> LogArchive::slice(const RecordedFile& file, std::int64_t from, std::int64_t to,
                                      Deadline deadline) {
  std::string bytes(std::max<std::int64_t>(0, std::min(to, file.size) - from), '\0');
  for (const Piece& piece : file.pieces) {
    const std::int64_t first = std::max(from, piece.position);
    const std::int64_t count = std::min(to, piece.end()) - first;
    if (count <= 0) continue;
    TRY_ASSIGN(const std::string stored, load(piece, time_left(deadline)));
    bytes.replace(first - from, count, stored, first - piece.position, count);
  }
  return bytes;
}

Status LogArchive::read(const std::string& node_id, const LogRange& range, Millis timeout,
                        const ByteSink& sink, const GapSink& on_gap) {
  TRY_ASSIGN(const auto found, files(node_id, range, after(timeout)));
  RecordedFile joined;
  for (const RecordedFile& file : found) {
    for (const Piece& piece : file.pieces)
      joined.pieces.emplace_back(piece).position += joined.size;
    joined.size += file.size;
  }
  std::int64_t position = 0;
  if (range.lines >= 0) {
    TRY_ASSIGN(position, keep_last_lines(joined.pieces, range.lines, timeout));
  }
  for (const Piece& piece : joined.pieces) {
    if (on_gap && piece.position > position) on_gap(piece.position - position);
    position = piece.end();
    TRY_ASSIGN(const std::string bytes, load(piece, timeout));
    TRY(sink(bytes));
  }
  return {};
}

}  // namespace rayscope
