#include "ray/tasks/task_gauges.h"

#include <re2/re2.h>

#include "base/text.h"
#include "ray/nodes/metrics_page.h"

namespace rayscope {

Result<TaskGauges> scrape_task_gauges(const NodeInfo& node, const Credentials& credentials,
                                      Deadline deadline) {
  TaskGauges gauges;
  TRY(read_metrics_page(node, credentials, deadline,
                        [&](std::string_view line) { add_task_gauge(line, gauges); }));
  return gauges;
}

void add_task_gauge(std::string_view line, TaskGauges& gauges) {
  static const RE2 kName(R"re([{,]Name="((?:[^"\\]|\\.)*)")re");
  static const RE2 kState(R"re([{,]State="RUNNING(_IN_RAY_GET|_IN_RAY_WAIT|)")re");
  const re2::StringPiece text(line.data(), line.size());
  std::string name;
  std::string inside;
  if (!line.starts_with("ray_tasks{") || !RE2::PartialMatch(text, kState, &inside) ||
      !RE2::PartialMatch(text, kName, &name))
    return;
  TaskGauge& gauge = gauges[name];
  (inside.empty() ? gauge.working : gauge.blocked) +=
      parse_double(line.substr(line.rfind(' ') + 1)).value_or(0);
}

}  // namespace rayscope
