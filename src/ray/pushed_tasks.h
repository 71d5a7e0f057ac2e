#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/task.h"
#include "ray/intake.h"

namespace rayscope {

inline constexpr const char* kAddEvents = "/ray.rpc.events.EventAggregatorService/AddEvents";

// These take Ray's AddEventsRequest, serialised. Several, joined end to end, are one.

// Fails if the bytes are not such a request.
Result<std::int64_t> count_events(std::string_view request);

// One update for each attempt that the request speaks of.
std::vector<TaskUpdate> decode_pushed_tasks(std::string_view request, const Intake& intake);

}  // namespace rayscope
