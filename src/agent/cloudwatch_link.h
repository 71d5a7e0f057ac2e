#pragma once

#include "agent/agent_options.h"
#include "cloudwatch/exporter.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// Returns null unless RAYSCOPE_CLOUDWATCH is set. `registry` is null if metrics are off.
std::unique_ptr<cloudwatch::Exporter> start_cloudwatch_export(const AgentOptions& options,
                                                              const GcsClient& gcs,
                                                              const Registry* registry);

}  // namespace rayscope
