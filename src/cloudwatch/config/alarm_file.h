#pragma once

#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {

// PutMetricAlarm requests in which `{instance_id}` is still to be filled in. Each name starts with
// the cluster's and holds that placeholder, so no two nodes or clusters share one.
Result<std::vector<Json>> parse_alarm_file(const ConfigText& text,
                                           const Placeholders& placeholders);

}  // namespace rayscope::cloudwatch
