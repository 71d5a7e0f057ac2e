#include "store/string_table.h"

#include <SQLiteCpp/Column.h>

#include <utility>

#include "base/text.h"
#include "store/connection.h"

namespace rayscope {
namespace {

constexpr std::size_t kFewestSlots = 1U << 10U;
// The cache is at most half full. That is enough for the ids and log files of 50,000 workers.
constexpr std::size_t kMostSlots = 1U << 19U;
static_assert(sizeof(std::size_t) == sizeof(std::uint64_t));

// A hash of the lower-case text, so that one small index serves both exact and case-insensitive
// look-ups. Recordings store it, so it must never change.
std::int64_t folded_hash(std::string_view text) {
  return static_cast<std::int32_t>(stable_hash(to_lower(text)) >> 16U);
}

}  // namespace

std::int64_t StringTable::intern(std::string_view text) {
  if (used_ * 2 >= slots_.size()) make_room();
  const std::uint64_t hash = std::hash<std::string_view>()(text);
  Slot& slot = slot_of(hash);
  if (slot.id == 0) {
    slot = {hash, find_or_add(text)};
    ++used_;
  }
  return slot.id;
}

StringTable::Slot& StringTable::slot_of(std::uint64_t hash) {
  for (std::size_t place = hash;; ++place) {
    Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.id == 0 || slot.hash == hash) return slot;
  }
}

void StringTable::make_room() {
  if (slots_.size() >= kMostSlots) clear_cache();
  const std::vector<Slot> before =
      std::exchange(slots_, std::vector<Slot>(std::max(kFewestSlots, 2 * slots_.size())));
  for (const Slot& slot : before) {
    if (slot.id != 0) slot_of(slot.hash) = slot;
  }
}

std::int64_t StringTable::find_or_add(std::string_view text) {
  const auto bind = [hash = folded_hash(text),
                     clean = valid_utf8(text)](SQLite::Statement& statement) -> auto& {
    statement.bind(1, hash);
    statement.bind(2, clean);
    return statement;
  };
  auto& known =
      bind(connection_.prepared("SELECT id FROM strings WHERE folded_hash = ? AND text = ?"));
  if (known.executeStep()) return known.getColumn(0).getInt64();
  bind(connection_.prepared("INSERT INTO strings (folded_hash, text) VALUES (?, ?)")).exec();
  return connection_.database().getLastInsertRowid();
}

void StringTable::clear_cache() {
  slots_.clear();
  used_ = 0;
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
