#pragma once

#include <string>
#include <vector>

#include "model/column.h"

namespace rayscope {

struct SeriesQuery {
  std::int64_t from_ms = 0;
  std::int64_t step_ms = 1000;
  std::string node_id;  // empty for the whole cluster
};

// Has a point for each step of time that has samples, with the mean of each measure in that step.
struct TimeSeries {
  std::vector<std::string> columns;  // time_ms, and then the measures
  std::vector<Row> points;
};

struct NodeSeries {
  TimeSeries machines;   // the use of CPU, memory, GPUs and the object store
  TimeSeries resources;  // Ray's logical CPUs and GPUs
};

}  // namespace rayscope
