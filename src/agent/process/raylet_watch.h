#pragma once

#include <cstdint>
#include <functional>

#include "agent/agent_options.h"
#include "ray/gcs/gcs_publisher.h"

// The agent shares its raylet's fate. Its parent is a supervisor, so the parent's pid says nothing.
namespace rayscope {

// From RAY_RAYLET_PID; 0 if that is not set.
int raylet_pid();

enum class Ending : std::uint8_t { Signal, RayletGone };

// Calls `tick` about once a second meanwhile. The stop signals must be blocked.
Ending wait_for_ending(const std::function<void()>& tick);

// Unless the raylet was asked to stop, tells the drivers and shows them the end of its log.
Status report_raylet_death(const AgentOptions& options, const GcsPublisher& publisher,
                           Deadline deadline);

}  // namespace rayscope
