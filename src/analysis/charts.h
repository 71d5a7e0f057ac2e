#pragma once

// Figures over time, in a bounded number of steps.

#include "analysis/task_sampling.h"

namespace rayscope {

struct TimeAxis {
  Period period;
  std::int64_t step_ms = 0;
};

// The axis for the last `length_ms` of the cluster's life, or for all of it. It ends now, or where
// the recording ends.
Result<TimeAxis> chart_axis(StateService& state, std::optional<double> length_ms,
                            Deadline deadline);

struct ThroughputPoint {
  std::int64_t time_ms = 0;  // when the step begins
  std::int64_t finished = 0;
  std::int64_t failed = 0;  // without the attempts that were retried, cancelled or left behind
};

struct Throughput {
  std::vector<ThroughputPoint> points;
  bool is_estimated = false;
};

// Counts the tasks that ended in each step of the axis.
Result<Answer<Throughput>> throughput_chart(StateService& state, Selection tasks,
                                            const TimeAxis& axis, Deadline deadline);

// `node` is an id, a name or an address; an empty one is the whole cluster. A server without a
// recording starts to sample its nodes when this is first called.
Result<Answer<NodeSeries>> node_chart(StateService& state, std::string_view node,
                                      const TimeAxis& axis, Deadline deadline);

}  // namespace rayscope
