#pragma once

#include <optional>

#include "store/replica/change_tracker.h"
#include "store/replica/segment_format.h"

namespace rayscope {

class RawStatement;

// How far a pass over every row has come.
struct SweepPosition {
  std::string table;
  std::string last_key;  // empty at the start of the table
};

// Large rows as they were sent, by table and key. A block of tasks changes in every round until it
// is full, and only the difference is worth sending again.
using SentRows = std::map<std::pair<std::string, std::string>, std::string>;

// Turns rows into segments of a few megabytes. The connection must be in a transaction.
class SegmentWriter {
 public:
  // Every reader of these segments must have the rows of `earlier`.
  explicit SegmentWriter(Connection& connection, SentRows earlier = {});

  void add_schema();
  // These two stop once they have added `max_bytes`, and return whether they came to the end.
  // The first removes the keys that it has dealt with.
  bool add_rows(RowKeys& keys, std::size_t max_bytes);
  bool add_sweep(SweepPosition& position, std::size_t max_bytes);

  // There is at least one.
  std::vector<std::string> finish();
  SentRows take_sent_rows() { return std::move(sent_); }

 private:
  void begin_record(RecordKind kind, const std::string& table);
  void add_changed_row(const std::string& table, const std::string& key, std::string row);
  void seal();
  std::size_t bytes_added() const { return sealed_bytes_ + open_.size(); }

  Connection& connection_;
  const ReplicatedTables tables_;
  const SentRows earlier_;
  SentRows sent_;
  std::size_t sent_bytes_ = 0;
  std::vector<std::string> sealed_;
  std::size_t sealed_bytes_ = 0;  // before compression
  std::string open_;
  std::optional<std::string> open_table_;
};

}  // namespace rayscope
