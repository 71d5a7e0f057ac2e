#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "model/task.h"
#include "ray/decode_context.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

struct TaskRead {
  Clock::duration gcs_time{};
  std::int64_t received = 0;
  // Attempts that the GCS evicted, that workers dropped, or that were past the limit of one read.
  std::int64_t missing = 0;
  // Entries that the GCS holds but does not return, because it never received their definition.
  std::int64_t undefined = 0;
  // Transitions into a state that we do not know.
  std::int64_t unknown_states = 0;
};

using TaskSink = std::function<Status(std::span<const TaskUpdate>)>;

// Hands every attempt to `sink`, oldest first, a batch at a time. `id` narrows the read to one
// task; it must be the bytes of a whole id, and needs a supported Ray.
Result<TaskRead> read_tasks(const GcsClient& gcs, const DecodeContext& decoding,
                            std::string_view id, Deadline deadline, const TaskSink& sink);

}  // namespace rayscope
