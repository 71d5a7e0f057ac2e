#pragma once

#include <cstdint>
#include <string_view>

namespace rayscope {

inline constexpr std::string_view kOldestSupportedRay = "2.54";
inline constexpr std::string_view kNewestKnownRay = "2.61";

// Whether the native agent and server may run on a version of Ray.
enum class RaySupport : std::uint8_t {
  TooOld,
  Known,
  // Newer than any that was tested. The launch hook checks such a Ray before it changes anything.
  Unknown,
};

// All that rayscope does differently for different versions of Ray. No other code compares
// versions. The defaults describe the newest Ray that is known, and any later one.
struct RayDialect {
  // Reads "2.54.0" and "3.0.0.dev0". A version that cannot be read counts as a newer one.
  static RayDialect of(std::string_view ray_version);

  RaySupport support = RaySupport::Unknown;
  // The GCS's task events have the field numbers in proto/.
  bool has_readable_tasks = true;
  // The GCS can filter tasks by id. An older one would misread the filter.
  bool can_look_up_tasks = true;
  // A raylet's description of its workers and objects has the field numbers in proto/.
  bool has_readable_raylets = true;
  // The GCS's record of every task has a fallback strategy, even if it is empty.
  bool has_fallback_strategies = true;
  // A pushed event has a node id only if it is that of the task's node. Otherwise every event has
  // its sender's, unless it ends in SUBMITTED_TO_WORKER.
  bool pushes_only_the_tasks_node = true;
  // Pushed events have a task's log offsets and all its profile spans. Otherwise only the GCS has
  // the offsets, and in 2.54 all but the last span of each report.
  bool pushes_task_details = true;
  // ErrorType has a value at 30 that was later taken out, which moved the next three down.
  bool has_local_mode_error_type = false;
  // The dashboard refuses to profile unless RAY_DASHBOARD_ENABLE_PROFILING is set.
  bool has_profiling_switch = true;
  // The method through which an agent publishes node statistics and errors.
  const char* publish_method = "/ray.rpc.ObservabilityPubSubService/GcsPublish";
  // The methods through which those statistics are received.
  const char* subscribe_method = "/ray.rpc.ObservabilityPubSubService/GcsSubscriberCommandBatch";
  const char* poll_method = "/ray.rpc.ObservabilityPubSubService/GcsSubscriberPoll";
  // What to add to the numbers in pubsub.proto of those two channels and their payload fields.
  // The GCS may abort on a channel that it does not expect.
  int channel_number_offset = 0;
  // Ray's summary of tasks groups by the task's name, where it used to group by function.
  bool summarises_tasks_by_name = true;
  // Ray's own agent shows a gauge to every scrape, and not only to the first after each report.
  bool scrapes_are_harmless = true;
  // A token is required unless RAY_AUTH_MODE says otherwise, for /metrics too.
  bool agent_requires_token = true;
};

}  // namespace rayscope
