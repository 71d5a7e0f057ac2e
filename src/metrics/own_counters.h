#pragma once

#include <string>

namespace rayscope {

// Appends every Counter and LossCounter of this process, in Prometheus text format.
void append_own_counters(std::string& out);

}  // namespace rayscope
