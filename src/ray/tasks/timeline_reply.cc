#include "ray/tasks/timeline_reply.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "ray/tasks.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

std::int64_t to_ns(const Json& time_ms) {
  return std::llround(number_of(time_ms).value_or(0) * 1e6);
}

}  // namespace

std::string timeline_reply_head(std::int64_t left_out) {
  rpc::GetTaskEventsReply reply;
  reply.mutable_status();
  reply.set_num_status_task_events_dropped(static_cast<std::int32_t>(
      std::min<std::int64_t>(left_out, std::numeric_limits<std::int32_t>::max())));
  return reply.SerializeAsString();
}

std::string timeline_reply_task(std::string_view task_id, std::int64_t attempt,
                                std::string_view job_id, const Json& profile) {
  const auto& spans = elements(member(profile, "events"));
  if (spans.empty()) return "";
  rpc::GetTaskEventsReply reply;
  rpc::TaskEvents& task = *reply.add_events_by_task();
  task.set_task_id(from_hex(task_id).value_or(""));
  task.set_attempt_number(static_cast<std::int32_t>(attempt));
  task.set_job_id(from_hex(job_id).value_or(""));
  rpc::ProfileEvents& events = *task.mutable_profile_events();
  events.set_component_type(std::string(text_of(member(profile, "component_type"))));
  events.set_component_id(from_hex(text_of(member(profile, "component_id"))).value_or(""));
  events.set_node_ip_address(std::string(text_of(member(profile, "node_ip_address"))));
  for (const Json& span : spans) {
    rpc::ProfileEventEntry& entry = *events.add_events();
    entry.set_event_name(std::string(text_of(member(span, "event_name"))));
    entry.set_extra_data(to_json(member(span, "extra_data")));
    entry.set_start_time(to_ns(member(span, "start_time")));
    entry.set_end_time(to_ns(member(span, "end_time")));
  }
  return reply.SerializeAsString();
}

}  // namespace rayscope
