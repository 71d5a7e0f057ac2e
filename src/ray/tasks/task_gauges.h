#pragma once

#include <map>

#include "model/node.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Ray's task events do not say whether a task is inside ray.get or ray.wait. Its metrics do, for
// all the tasks of one name on a node, a few seconds late.
struct TaskGauge {
  double working = 0;
  double blocked = 0;
};

using TaskGauges = std::map<std::string, TaskGauge>;  // by the task's name

Result<TaskGauges> scrape_task_gauges(const NodeInfo& node, const Credentials& credentials,
                                      Deadline deadline);

// Adds one line of Prometheus text to `gauges`, if it counts running tasks.
void add_task_gauge(std::string_view line, TaskGauges& gauges);

}  // namespace rayscope
