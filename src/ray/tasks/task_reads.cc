#include "ray/tasks/task_reads.h"

#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <limits>

#include "ray/tasks/task_decoding.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr std::int64_t kMaxTasksPerRead = 1'000'000;
constexpr std::size_t kBatch = 1000;

// Calls `visit` with each embedded message numbered `field`, and adds the other fields to `rest`.
// Parsed whole, a full reply would take several times its 90 MB.
template <typename Visit>
bool for_each_embedded(std::string_view message, int field, std::string* rest, Visit visit) {
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  while (true) {
    const int start = in.CurrentPosition();
    const std::uint32_t tag = in.ReadTag();
    if (tag == 0) return true;
    if (tag == Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      int size = 0;
      if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) return false;
      visit(message.substr(in.CurrentPosition() - size, size));
    } else {
      if (!Wire::SkipField(&in, tag)) return false;
      if (rest != nullptr) rest->append(message.substr(start, in.CurrentPosition() - start));
    }
  }
}

std::uint64_t first_time_ns(std::string_view task) {
  std::uint64_t first = std::numeric_limits<std::uint64_t>::max();
  const auto read_entry = [&](std::string_view entry) {
    google::protobuf::io::CodedInputStream in(reinterpret_cast<const std::uint8_t*>(entry.data()),
                                              static_cast<int>(entry.size()));
    std::uint64_t value = 0;
    for (std::uint32_t tag = in.ReadTag(); tag != 0 && in.ReadVarint64(&value);
         tag = in.ReadTag()) {
      if (Wire::GetTagFieldNumber(tag) == 2) first = std::min(first, value);
    }
  };
  for_each_embedded(task, rpc::TaskEvents::kStateUpdatesFieldNumber, nullptr,
                    [&](std::string_view progress) {
                      for_each_embedded(progress, rpc::TaskStateUpdate::kStateTsNsFieldNumber,
                                        nullptr, read_entry);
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
  std::string rest;
  rpc::GetTaskEventsReply reply;
  if (!for_each_embedded(
          *bytes, reply.kEventsByTaskFieldNumber, &rest,
          [&](std::string_view task) { tasks.emplace_back(first_time_ns(task), task); }) ||
      !reply.ParseFromString(rest)) {
    return malformed;
  }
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
