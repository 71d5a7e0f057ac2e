#pragma once

// Figures over time, in a bounded number of steps.

#include "analysis/period.h"
#include "state/state_service.h"

namespace rayscope {

struct TimeAxis {
  Period period;
  std::int64_t step_ms = 0;
};

// The axis for the last `length_ms` of the cluster's life, or for all of it. It ends now, or where
// the recording ends.
Result<TimeAxis> chart_axis(StateService& state, std::optional<double> length_ms,
                            Deadline deadline);

// Counts the tasks that ended in each step of the axis.
Result<Answer<std::vector<TaskStep>>> throughput_chart(StateService& state, Selection tasks,
                                                       const TimeAxis& axis, Deadline deadline);

// `node` is an id, a name or an address; an empty one is the whole cluster. A server without a
// recording starts to sample its nodes when this is first called.
Result<Answer<NodeSeries>> node_chart(StateService& state, std::string_view node,
                                      const TimeAxis& axis, Deadline deadline);

struct ProcessChart {
  TimeAxis axis;
  bool is_live = false;                   // whether any of the processes is
  std::vector<std::int64_t> restarts_ms;  // when each later life of an actor got its process
  SampleTable points;
};

// The processes of one actor, worker, process or node, added up. The axis is the last `length_ms`
// of their life, so that it still shows those that ended long ago. A node has chart_axis().
Result<ProcessChart> process_chart(StateService& state, Resource owner, std::string_view typed,
                                   std::optional<double> length_ms, Deadline deadline);

}  // namespace rayscope
