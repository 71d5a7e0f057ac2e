#pragma once

#include <span>

#include "state/state_service.h"

namespace rayscope {

// Receives the SQL views of a recording, one after another.
class ViewSink {
 public:
  virtual ~ViewSink() = default;

  virtual Status begin_view(std::string_view name, std::span<const Column> columns) = 0;
  virtual Status add_row(const Row& row) = 0;
  virtual Status end_view() = 0;
};

// Gives `sink` every row of every view, as of one moment, and returns what the rows lack. `state`
// must be that of a recording. If that is still being written, it is first copied into
// `scratch_folder`, as a long read would make its server pause.
Result<Notes> export_views(StateService& state, const std::string& scratch_folder, ViewSink& sink);

// Changes whenever a view or a column does.
std::uint64_t hash_of_sql_views();

}  // namespace rayscope
