#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/result.h"
#include "model/task.h"
#include "ray/decode_context.h"

namespace rayscope {

inline constexpr const char* kAddEvents = "/ray.rpc.events.EventAggregatorService/AddEvents";

// A worker sends up to 100,000 events at once, and each definition has its runtime environment.
inline constexpr std::size_t kLargestEventBatch = 256U << 20U;

// These functions take a serialised AddEventsRequest. Concatenated requests form a valid one.

// Fails if the bytes are not such a request.
Result<std::int64_t> count_events(std::string_view request);

// Cuts a request between its events, into requests of about `size` bytes.
void split_events(std::string_view request, std::size_t size,
                  const std::function<void(std::string_view request, std::int64_t events)>& take);

using PushedTaskSink = std::function<Status(std::span<const TaskUpdate>)>;

struct TaskEventLosses {
  std::int64_t unreadable = 0;
  std::int64_t oversized = 0;  // events that were kept, but with their longest texts cut
  std::int64_t unknown_states = 0;
};

// Gives `sink` an update for each task attempt in the request, a few thousand at a time. Malformed
// events are skipped and counted, so this fails only if the sink does.
Result<TaskEventLosses> decode_pushed_tasks(std::string_view request, const DecodeContext& decoding,
                                            const PushedTaskSink& sink);

}  // namespace rayscope
