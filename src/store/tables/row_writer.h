#pragma once

#include <span>
#include <string>

#include "base/clock.h"
#include "model/resource.h"

namespace rayscope {

class Connection;

// Rows of any resource but tasks, as one read of their source gave them.
struct RowBatch {
  Resource resource;
  std::span<const Row> rows;
  std::string scope;                       // the node they came from, if it was one
  Clock::time_point read_at;               // when that read began
  bool complete = false;                   // whether the scope's other rows are gone
  std::span<const std::string> unchanged;  // keys of rows that were left out but still exist
};

// Writes only what changed, and never lets an older read undo a newer one.
// For a recording, it notes each change of state and keeps the ended rows that the source has lost.
void write_rows(Connection& connection, const RowBatch& batch, bool is_recording);

// Deletes the oldest rows beyond `keep`, and returns how many.
std::int64_t trim_rows(Connection& connection, Resource resource, std::int64_t keep);

}  // namespace rayscope
