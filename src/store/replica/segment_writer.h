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

// Turns rows into segments of a few megabytes. The connection must be in a transaction.
class SegmentWriter {
 public:
  explicit SegmentWriter(Connection& connection);

  void add_schema();
  // These two stop once they have added `max_bytes`, and return whether they came to the end.
  // The first removes the keys that it has dealt with.
  bool add_rows(RowKeys& keys, std::size_t max_bytes);
  bool add_sweep(SweepPosition& position, std::size_t max_bytes);

  // There is at least one.
  std::vector<std::string> finish();

 private:
  void begin_record(RecordKind kind, const std::string& table);
  void add_row(const std::string& table, const RawStatement& row);
  void seal();
  std::size_t bytes_added() const { return sealed_bytes_ + open_.size(); }

  Connection& connection_;
  const ReplicatedTables tables_;
  std::vector<std::string> sealed_;
  std::size_t sealed_bytes_ = 0;  // before compression
  std::string open_;
  std::optional<std::string> open_table_;
};

}  // namespace rayscope
