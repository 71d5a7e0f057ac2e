#include "ray/nodes/log_client.h"

#include "ray/gcs/agent_directory.h"
#include "ray/log_service.pb.h"

namespace rayscope {

namespace rpc = ray::rpc;

Result<std::unique_ptr<LogClient>> LogClient::connect(const GcsClient& gcs,
                                                      std::string_view node_id, Deadline deadline) {
  TRY_ASSIGN(const AgentAddress agent, find_agent(gcs, node_id, deadline));
  return std::make_unique<LogClient>(agent.grpc, gcs.credentials());
}

Result<std::vector<std::string>> LogClient::list(std::string_view glob, Deadline deadline) const {
  rpc::ListLogsRequest request;
  request.set_glob_filter(std::string(glob));
  rpc::ListLogsReply reply;
  TRY(channel_.call("/ray.rpc.LogService/ListLogs", request, reply, deadline));
  return std::vector<std::string>(reply.log_files().begin(), reply.log_files().end());
}

Status LogClient::read(const LogRange& range, Deadline deadline,
                       const std::function<Status(std::string_view)>& on_data,
                       const std::function<bool()>& cancelled) const {
  if (std::max(range.start, range.end) > kLogServiceReach) {
    return fail(ErrorKind::Unsupported, "Ray's log service cannot seek past 2 GiB in {}",
                range.file);
  }
  rpc::StreamLogRequest request;
  request.set_log_file_name(range.file);
  request.set_lines(range.lines);
  request.set_keep_alive(range.follow);
  if (range.start) request.set_start_offset(static_cast<std::int32_t>(*range.start));
  if (range.end) request.set_end_offset(static_cast<std::int32_t>(*range.end));
  const auto check_metadata =
      [](const std::multimap<std::string, std::string>& metadata) -> Status {
    const auto refusal = metadata.find("log_grpc_status");
    if (refusal != metadata.end()) return Error{ErrorKind::NotFound, refusal->second};
    return {};
  };
  rpc::StreamLogReply reply;
  const auto deliver = [&](std::string_view message) -> Status {
    if (reply.ParseFromArray(message.data(), static_cast<int>(message.size())))
      return on_data(reply.data());
    return Error{ErrorKind::Unsupported, "its log service sent a reply that rayscope cannot read"};
  };
  return channel_.stream("/ray.rpc.LogService/StreamLog", request, deadline,
                         {check_metadata, deliver, cancelled});
}

Result<std::string> LogClient::read_bytes(const std::string& file, std::int64_t start,
                                          std::int64_t count, Deadline deadline) const {
  std::string bytes;
  if (start == kLogServiceReach) return bytes;
  const Status status = read({.file = file,
                              .start = start,
                              .end = std::min(start + count, std::max(start, kLogServiceReach))},
                             deadline, [&](std::string_view data) -> Status {
                               bytes += data;
                               return {};
                             });
  if (!status && status.error().kind != ErrorKind::NotFound) return status.error();
  return bytes;
}

Result<std::int64_t> LogClient::size_of(const std::string& file, Millis call_timeout) const {
  std::int64_t least = 0;
  for (std::int64_t beyond = kLogServiceReach + 1; least + 1 < beyond;) {
    const std::int64_t size = std::min((least + beyond) / 2, 16 * least + 4096);
    TRY_ASSIGN(const std::string byte, read_bytes(file, size - 1, 1, after(call_timeout)));
    (byte.empty() ? beyond : least) = size;
  }
  return least;
}

}  // namespace rayscope
