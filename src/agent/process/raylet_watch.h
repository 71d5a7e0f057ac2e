#pragma once

#include <cstdint>
#include <functional>

#include "agent/agent_options.h"
#include "ray/gcs/gcs_publisher.h"

// The agent must exit when its raylet does. Its parent is the supervisor and not the raylet, so it
// watches the raylet's pid.
namespace rayscope {

// Reads RAY_RAYLET_PID. Returns 0 if that is not set.
int raylet_pid();

enum class StopReason : std::uint8_t { Signal, RayletGone };

// Blocks until the agent should stop, and calls `tick` about once a second. The caller must have
// blocked the stop signals.
StopReason wait_for_stop_reason(const std::function<void()>& tick);

// Unless the raylet was asked to stop, tells the drivers and shows them the end of its log.
Status report_raylet_death(const AgentOptions& options, const GcsPublisher& publisher,
                           Deadline deadline);

}  // namespace rayscope
