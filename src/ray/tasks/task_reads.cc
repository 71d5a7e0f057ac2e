#include "ray/tasks/task_reads.h"

#include <algorithm>
#include <limits>

#include "ray/protobuf_fields.h"
#include "ray/tasks/task_decoding.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr std::int64_t kMaxTasksPerRead = 1'000'000;
constexpr std::size_t kBatch = 1000;

// The time of a serialised task's earliest state, or the largest number if it has no state.
std::uint64_t first_time_ns(std::string_view task) {
  constexpr std::uint32_t kMapValueField = 2;
  std::uint64_t first = std::numeric_limits<std::uint64_t>::max();
  const auto states = find_bytes(task, rpc::TaskEvents::kStateUpdatesFieldNumber);
  for_each_field(states, [&](pbf_reader& field) {
    if (field.tag_and_type() == bytes_field(rpc::TaskStateUpdate::kStateTsNsFieldNumber))
      first = std::min(first, find_varint(field.get_view(), kMapValueField));
  });
  return first;
}

}  // namespace

Result<TaskRead> read_tasks(const GcsClient& gcs, const DecodeContext& decoding,
                            std::string_view id, Deadline deadline, const TaskSink& sink) {
  rpc::GetTaskEventsRequest request;
  request.set_limit(kMaxTasksPerRead);
  request.mutable_filters()->set_exclude_driver(false);
  if (!id.empty()) request.mutable_filters()->add_task_filters()->set_task_id(std::string(id));
  const auto started = Clock::now();
  const auto bytes = gcs.channel().call_raw("/ray.rpc.TaskInfoGcsService/GetTaskEvents",
                                            request.SerializeAsString(), deadline);
  if (!bytes) return gcs.describe(bytes.error());
  TaskRead read{.gcs_time = Clock::now() - started};

  const Error malformed =
      gcs.describe({ErrorKind::Unsupported, "its tasks have a form that rayscope does not know"});
  std::vector<std::pair<std::uint64_t, std::string_view>> tasks;
  // Parse the tasks one at a time. Parsed whole, a full reply takes several times its 90 MB.
  std::string other_fields;
  std::string_view rest = *bytes;
  const bool is_valid = for_each_field(*bytes, [&](pbf_reader& field) {
    if (field.tag_and_type() == bytes_field(rpc::GetTaskEventsReply::kEventsByTaskFieldNumber)) {
      const std::string_view task = field.get_view();
      tasks.emplace_back(first_time_ns(task), task);
    } else {
      field.skip();
      other_fields.append(rest.data(), rest.size() - field.length());
    }
    rest = field.data();
  });
  rpc::GetTaskEventsReply reply;
  if (!is_valid || !reply.ParseFromString(other_fields)) return malformed;
  TRY(gcs.check(reply.status().code(), reply.status().message()));
  read.received = std::ssize(tasks);
  read.missing = reply.num_status_task_events_dropped();  // includes those past the limit
  read.undefined = reply.num_filtered_on_gcs();
  std::ranges::sort(tasks, {}, [](const auto& task) { return task.first; });

  TaskDecoder decoder(decoding);
  rpc::TaskEvents events;
  std::vector<TaskUpdate> batch;
  for (const auto& [time, task] : tasks) {
    if (!events.ParseFromArray(task.data(), static_cast<int>(task.size()))) return malformed;
    batch.push_back(decoder.decode(events));
    for (const auto& [status, time_ns] : events.state_updates().state_ts_ns())
      read.unknown_states += is_unknown_task_state(status) ? 1 : 0;
    if (batch.size() < kBatch) continue;
    TRY(sink(batch));
    batch.clear();
  }
  if (!batch.empty()) TRY(sink(batch));
  return read;
}

}  // namespace rayscope
