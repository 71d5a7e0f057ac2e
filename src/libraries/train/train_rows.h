#pragma once

#include "libraries/library_rows.h"

namespace rayscope {

struct TrainController {
  const LibraryActor* actor = nullptr;
  std::string call_state;  // that of its call of `run`; empty if unknown
  std::int64_t call_end_ms = 0;
};

// Adds the rows of one run and of the ranks of its last attempts. `workers` are Train's, by pid.
void add_run_rows(const std::string& run_id, const std::vector<RecordedSeries>& series,
                  const TrainController& controller,
                  const std::multimap<std::int64_t, LibraryActor>& workers,
                  const LibraryContext& context, LibraryRows& rows);

}  // namespace rayscope
