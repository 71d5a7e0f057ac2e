#pragma once

#include "state/state_service.h"

namespace rayscope {

// The state service over a recording, with no cluster.
Result<std::shared_ptr<StateService>> open_recording(const std::string& path);

// What a store says about whose it is.
Facts identity_facts(const ClusterIdentity& identity);
ClusterIdentity identity_in(Facts facts);

}  // namespace rayscope
