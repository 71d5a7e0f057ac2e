#pragma once

#include "state/state_service.h"

namespace rayscope {

// The latest check's findings as Prometheus gauges. Empty until there has been a check.
std::string finding_gauges(StateService& state);

}  // namespace rayscope
