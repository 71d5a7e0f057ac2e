#include "ray/agent/agent_calls.h"

#include <algorithm>

#include "base/text.h"
#include "ray/log_service.pb.h"
#include "ray/profiling.pb.h"

namespace rayscope {
namespace {

namespace rpc = ray::rpc;

constexpr int kDefaultLines = 1000;

LogRead to_log_read(const rpc::StreamLogRequest& request) {
  LogRead read{.name = request.log_file_name(), .start = std::max(0, request.start_offset())};
  if (request.lines() != -1)
    read.last_lines = request.lines() == 0 ? kDefaultLines : request.lines();
  if (request.has_end_offset() && request.end_offset() >= 0) read.end = request.end_offset();
  if (request.keep_alive()) {
    const float seconds =
        request.interval() > 0 ? std::clamp(request.interval(), 0.01F, 3600.F) : 1;
    read.follow_interval = Millis(static_cast<std::int64_t>(seconds * 1000));
  }
  return read;
}

template <typename Reply>
Status fill_profile_reply(Reply& reply, const Result<std::string>& outcome) {
  reply.set_success(outcome.has_value());
  // Ray declares the field as a string, so it would reject a reply that is not valid UTF-8.
  reply.set_output(valid_utf8(outcome ? *outcome : outcome.error().message));
  return {};
}

}  // namespace

void LogReply::refuse(std::string_view reason) {
  stream_.send_metadata({{"log_grpc_status", std::string(reason)}});
}

Status LogReply::write(std::string_view data) {
  rpc::StreamLogReply reply;
  reply.set_data(data.data(), data.size());
  return stream_.write(reply.SerializeAsString());
}

void serve_list_logs(RpcServer& server,
                     std::function<Result<std::vector<std::string>>(std::string_view)> list) {
  server.add<rpc::ListLogsRequest, rpc::ListLogsReply>(
      "/ray.rpc.LogService/ListLogs",
      [list = std::move(list)](const auto& request, auto& reply) -> Status {
        TRY_ASSIGN(const auto names, list(request.glob_filter()));
        for (const std::string& name : names) reply.add_log_files(valid_utf8(name));
        return {};
      });
}

void serve_stream_log(RpcServer& server, std::function<Status(const LogRead&, LogReply&)> read) {
  server.add_stream<rpc::StreamLogRequest>(
      "/ray.rpc.LogService/StreamLog",
      [read = std::move(read)](const auto& request, RpcStreamWriter& stream) {
        LogReply reply(stream);
        return read(to_log_read(request), reply);
      });
}

void serve_stack_sampling(RpcServer& server,
                          const std::function<Result<std::string>(const StackSampling&)>& sample) {
  server.add<rpc::GetTracebackRequest, rpc::GetTracebackReply>(
      "/ray.rpc.ReporterService/GetTraceback", [sample](const auto& request, auto& reply) {
        return fill_profile_reply(
            reply, sample({request.pid(), request.native(), request.subprocesses()}));
      });
  server.add<rpc::CpuProfilingRequest, rpc::CpuProfilingReply>(
      "/ray.rpc.ReporterService/CpuProfiling", [sample](const auto& request, auto& reply) {
        return fill_profile_reply(
            reply, sample({request.pid(), request.native(), request.subprocesses(),
                           StackSampling::Recording{request.format(), request.duration(),
                                                    request.idle()}}));
      });
}

}  // namespace rayscope
