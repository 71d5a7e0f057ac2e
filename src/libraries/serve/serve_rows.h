#pragma once

#include "libraries/library_rows.h"

namespace rayscope {

struct ServeController {
  bool is_alive = false;
  std::int64_t reported_ms = 0;  // when its metrics last showed that its loop runs
};

inline constexpr std::string_view kControlLoopsMetric = "ray_serve_controller_num_control_loops";

// Adds the rows of one application, its deployments and its replicas. `actors` are those of the
// replicas, oldest first.
void add_application_rows(const std::string& name, const std::vector<RecordedSeries>& series,
                          const std::vector<LibraryActor>& actors,
                          const ServeController& controller, const LibraryContext& context,
                          LibraryRows& rows);

}  // namespace rayscope
