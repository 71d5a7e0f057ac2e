#pragma once

#include <absl/container/btree_set.h>

#include <memory>

#include "store/replica/replicated_table.h"

struct sqlite3;

namespace rayscope {

// The encoded keys of rows, by table.
using RowKeys = std::map<std::string, absl::btree_set<std::string>, std::less<>>;

std::size_t count_keys(const RowKeys& keys);
void add_keys(RowKeys& keys, RowKeys more);

struct RowChanges {
  RowKeys keys;             // of the rows that may have been added, changed or deleted
  bool is_complete = true;  // if not, any row may have
  // Whether a secret was masked in a chunk of a log that was among earlier changes.
  bool has_masked_logs = false;
};

// Notes which rows a connection writes. Only whoever may use that connection may use it.
class ChangeTracker {
 public:
  // At about 40 bytes each.
  static constexpr std::size_t kMostKeys = 500'000;

  // Starts one if the connection has none. Its first changes are not complete.
  static std::shared_ptr<ChangeTracker> of(Connection& connection);
  explicit ChangeTracker(ReplicatedTables tables) : tables_(std::move(tables)) {}

  // What has changed since the last call.
  RowChanges take();

 private:
  void note(sqlite3* database, int operation, std::string_view table_name, std::int64_t old_rowid,
            std::int64_t new_rowid);

  const ReplicatedTables tables_;
  RowChanges changes_{.is_complete = false};
  std::size_t keys_ = 0;
};

}  // namespace rayscope
