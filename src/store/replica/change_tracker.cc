#include "store/replica/change_tracker.h"

#include <sqlite3.h>

#include "store/connection.h"
#include "store/replica/row_encoding.h"

namespace rayscope {
namespace {

std::string changed_key(sqlite3* database, const ReplicatedTable& table, std::int64_t rowid,
                        decltype(&sqlite3_preupdate_old) read_column) {
  std::string key;
  if (table.has_rowid) {
    append_integer(key, rowid);
    return key;
  }
  for (const int column : table.key_columns) {
    sqlite3_value* value = nullptr;
    if (read_column(database, column, &value) != SQLITE_OK) throw std::bad_alloc();
    append_value(key, value);
  }
  return key;
}

}  // namespace

std::size_t count_keys(const RowKeys& keys) {
  std::size_t count = 0;
  for (const auto& [table, its_keys] : keys) count += its_keys.size();
  return count;
}

void add_keys(RowKeys& keys, RowKeys more) {
  keys.merge(more);
  for (auto& [table, its_keys] : more) keys[table].merge(its_keys);
}

std::shared_ptr<ChangeTracker> ChangeTracker::of(Connection& connection) {
  if (connection.change_tracker()) return connection.change_tracker();
  auto tracker = std::make_shared<ChangeTracker>(replicated_tables(connection));
  // Unlike the update hook, this one also sees tables without rowids, and rows that are replaced.
  const auto before_change = [](void* self, sqlite3* database, int operation, const char* schema,
                                const char* table, sqlite3_int64 old_rowid,
                                sqlite3_int64 new_rowid) {
    auto& changes = *static_cast<ChangeTracker*>(self);
    try {
      if (changes.changes_.is_complete && std::string_view(schema) == "main")
        changes.note(database, operation, table, old_rowid, new_rowid);
    } catch (const std::bad_alloc&) {
      changes.changes_ = {.is_complete = false};
    }
  };
  sqlite3_preupdate_hook(connection.database().getHandle(), before_change, tracker.get());
  connection.keep_change_tracker(tracker);
  return tracker;
}

RowChanges ChangeTracker::take() {
  keys_ = 0;
  return std::exchange(changes_, {});
}

void ChangeTracker::note(sqlite3* database, int operation, std::string_view table_name,
                         std::int64_t old_rowid, std::int64_t new_rowid) {
  const auto table = tables_.find(table_name);
  if (table == tables_.end()) return;
  auto& keys = changes_.keys[table->first];
  const std::size_t known = keys.size();
  if (operation != SQLITE_INSERT)
    keys.insert(changed_key(database, table->second, old_rowid, sqlite3_preupdate_old));
  if (operation != SQLITE_DELETE)
    keys.insert(changed_key(database, table->second, new_rowid, sqlite3_preupdate_new));
  // Nothing but masking updates a chunk.
  if (operation == SQLITE_UPDATE && keys.size() > known && table_name == "log_chunks")
    changes_.has_masked_logs = true;
  keys_ += keys.size() - known;
  if (keys_ > kMostKeys) changes_ = {.is_complete = false};
}

}  // namespace rayscope
