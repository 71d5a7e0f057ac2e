#pragma once

#include "state/state_service.h"

namespace rayscope {

struct HealthCheck {
  std::string component;  // gcs, raylet, or the name of one that reports to the GCS
  std::string node_id;
  std::string address;
  std::string status;  // OK, REFUSED, TIMED_OUT, FAILED, DEAD, DRAINED, REPLACED or STALE
  bool is_fault = false;
  std::string detail;
};

// An empty `component` checks the GCS and every raylet. A GCS that is down is a result, not an
// error.
Result<std::vector<HealthCheck>> check_health(StateService& state, std::string_view component,
                                              Deadline deadline);

// Whether someone stopped the node on purpose, by its death_reason.
bool was_drained(std::string_view death_reason);

}  // namespace rayscope
