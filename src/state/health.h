#pragma once

#include <string>
#include <string_view>

namespace rayscope {

struct HealthCheck {
  std::string component;  // gcs, raylet, or the name of one that reports to the GCS
  std::string node_id;
  std::string address;
  std::string status;  // OK, REFUSED, TIMED_OUT, FAILED, DEAD, DRAINED, REPLACED or STALE
  bool is_fault = false;
  std::string detail;
};

// Whether a node's death_reason says that it was stopped on purpose.
bool was_drained(std::string_view death_reason);

}  // namespace rayscope
