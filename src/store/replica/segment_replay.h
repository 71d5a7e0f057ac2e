#pragma once

#include "base/result.h"
#include "store/replica/replicated_table.h"

namespace rayscope {

class ValueReader;

// Applies segments to a copy of a recording, inside the caller's transaction.
class SegmentReplay {
 public:
  explicit SegmentReplay(Connection& connection);

  // A segment may come from anyone. This fails with InvalidArgument if it is damaged, and with
  // Unsupported if a newer rayscope wrote it. It throws if the copy cannot be written.
  Status apply(std::string_view segment);
  // The same, for what a segment's frame holds.
  Status apply_records(std::string_view records);

 private:
  void read_schema(ValueReader& values);
  void read_records(ValueReader& values);

  Connection& connection_;
  ReplicatedTables tables_;
};

}  // namespace rayscope
