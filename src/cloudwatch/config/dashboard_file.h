#pragma once

#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {

// The dashboard's body, from a list of widgets, as Ray takes it, or a whole body, as the console
// shows it.
Result<Json> parse_dashboard_file(const ConfigText& text, const Placeholders& placeholders);

}  // namespace rayscope::cloudwatch
