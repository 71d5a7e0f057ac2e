#include "store/string_table.h"

#include <SQLiteCpp/Column.h>

#include "base/text.h"
#include "store/connection.h"

namespace rayscope {
namespace {

// Enough for the ids and log files of 10,000 busy workers.
constexpr std::size_t kCacheBytes = 16U << 20U;
constexpr std::size_t kEntryOverhead = 80;

// One small index then serves exact and case-blind look-ups, however long the texts are.
std::int64_t folded_hash(std::string_view text) {
  return static_cast<std::int32_t>(stable_hash(to_lower(text)) >> 16U);
}

}  // namespace

std::int64_t StringTable::intern(std::string_view text) {
  if (const auto cached = cache_.find(text); cached != cache_.end()) return cached->second;
  const auto bind = [hash = folded_hash(text),
                     clean = valid_utf8(text)](SQLite::Statement& statement) -> auto& {
    statement.bind(1, hash);
    statement.bind(2, clean);
    return statement;
  };
  std::int64_t id = 0;
  auto& known =
      bind(connection_.prepared("SELECT id FROM strings WHERE folded_hash = ? AND text = ?"));
  if (known.executeStep()) {
    id = known.getColumn(0).getInt64();
  } else {
    bind(connection_.prepared("INSERT INTO strings (folded_hash, text) VALUES (?, ?)")).exec();
    id = connection_.database().getLastInsertRowid();
  }
  if (cached_bytes_ > kCacheBytes) forget();
  cached_bytes_ += text.size() + kEntryOverhead;
  cache_.emplace(text, id);
  return id;
}

void StringTable::forget() {
  cache_.clear();
  cached_bytes_ = 0;
}

std::vector<std::int64_t> find_strings(Connection& connection, std::string_view text) {
  SQLite::Statement& statement = connection.prepared(
      "SELECT id FROM strings WHERE folded_hash = ? AND text = ? COLLATE NOCASE");
  statement.bind(1, folded_hash(text));
  statement.bind(2, std::string(text));
  std::vector<std::int64_t> ids;
  while (statement.executeStep()) ids.push_back(statement.getColumn(0).getInt64());
  return ids;
}

}  // namespace rayscope
