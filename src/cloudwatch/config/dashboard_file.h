#pragma once

#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {

// Returns the dashboard's body. The file may hold a list of widgets, as Ray expects, or a whole
// body, as the AWS console shows it.
Result<Json> parse_dashboard_file(const ConfigText& text, const Placeholders& placeholders);

}  // namespace rayscope::cloudwatch
