#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

// Pieces of the GetTaskEventsReply from which ray.timeline() makes its trace. Any number of them,
// joined end to end, are one reply.
namespace rayscope {

// The reply's status, which is success, and the number of attempts that it leaves out.
std::string timeline_reply_head(std::int64_t left_out);

// One attempt's spans; empty if it has none. The ids are hex, and `profile` is its profiling_data.
std::string timeline_reply_task(std::string_view task_id, std::int64_t attempt,
                                std::string_view job_id, const Json& profile);

}  // namespace rayscope
