#pragma once

#include <cstdint>

#include "base/json.h"

namespace rayscope {

// Adds a rank's or a trial's report to the "history" of its record, which stays within a bound:
//   {"time_ms": CURVE, "metrics": {"loss": CURVE}}, where CURVE is {"steps": [], "values": []}
// Each curve is thinned on its own, so that a metric that is seldom reported keeps its points.
// A step that is not after the last one replaces those from it on, as after a restore.
void add_to_history(boost::json::object& record, std::int64_t step, std::int64_t time_ms,
                    const boost::json::object& metrics);

}  // namespace rayscope
