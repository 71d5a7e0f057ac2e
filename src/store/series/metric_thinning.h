#pragma once

#include <cstdint>

namespace rayscope {

class Connection;

// Merges the older samples of each series into one for each step of time, which grows with their
// age. Increases add up, so rates and percentiles stay exact. A gauge keeps its last value. One
// call does a bounded amount of work.
void thin_metric_samples(Connection& connection, std::int64_t now_ms);

}  // namespace rayscope
