#include "ray/agent/native_calls.h"

#include "rayscope/native.pb.h"

namespace rayscope {
namespace {

constexpr const char* kHello = "/rayscope.Intake/Hello";
constexpr const char* kPushTasks = "/rayscope.Intake/PushTasks";
constexpr const char* kPushLogs = "/rayscope.Intake/PushLogs";
constexpr const char* kSearchLogs = "/rayscope.Agent/SearchLogs";
constexpr const char* kGetVitals = "/rayscope.Agent/GetVitals";
constexpr const char* kKvSpace = "rayscope";
constexpr const char* kPushAddressKey = "intake";

Result<std::string> empty_reply(const Status& status) {
  if (!status) return status.error();
  return std::string();
}

}  // namespace

void serve_pushes(RpcServer& server, const PushHandlers& handlers) {
  server.add_raw(kHello, [hello = handlers.hello](std::string_view bytes) -> Result<std::string> {
    wire::HelloRequest request;
    TRY(RpcServer::parse_request(bytes, request));
    return empty_reply(hello({request.session_name(), request.node_id(), request.incarnation(),
                              request.dropped_events(), request.log_folder()}));
  });
  server.add_raw(kPushTasks, [tasks = handlers.tasks](std::string_view events) {
    return empty_reply(tasks(events));
  });
  server.add<wire::PushLogsRequest, wire::PushLogsReply>(
      kPushLogs, [logs = handlers.logs](const auto& request, auto& reply) -> Status {
        std::vector<LogChunk> chunks;
        for (const auto& sent : request.chunks()) {
          chunks.push_back({sent.stream(), sent.name(), sent.offset(), sent.size(), sent.packed(),
                            sent.after_gap(), sent.restarts(), sent.has_whole_lines()});
        }
        TRY_ASSIGN(const LogReceipt receipt, logs(request.log_folder(), chunks));
        reply.mutable_next_offsets()->Add(receipt.next_offsets.begin(), receipt.next_offsets.end());
        reply.set_store_id(receipt.store_id);
        reply.set_wants_only_events(receipt.wants_only_events);
        reply.set_is_busy(receipt.is_busy);
        for (const LogGap& gap : receipt.gaps) {
          wire::PushLogsReply::Gap& sent = *reply.add_gaps();
          sent.set_stream(gap.stream);
          sent.set_start(gap.start);
          sent.set_end(gap.end);
        }
        return {};
      });
}

Status advertise_intake(const GcsClient& gcs, const Address& address, Deadline deadline) {
  return gcs.kv_put(kKvSpace, kPushAddressKey, address.to_string(), deadline);
}

Status PushClient::hello(const AgentHello& hello, Deadline deadline) {
  if (!channel_) {
    const auto stored =
        gcs_.kv_get(kKvSpace, kPushAddressKey, sooner(deadline, time_left(deadline) / 2));
    // At shutdown the server runs a little longer than the GCS, so try its last known address.
    if (!stored && !address_) return stored.error();
    if (stored && !*stored)
      return Error{ErrorKind::Unavailable, "no server has registered in the GCS"};
    if (stored) {
      TRY_ASSIGN(address_, parse_address(**stored));
    }
    channel_ = std::make_unique<RpcChannel>(*address_, gcs_.credentials());
  }
  wire::HelloRequest request;
  request.set_session_name(hello.session_name);
  request.set_node_id(hello.node_id);
  request.set_incarnation(hello.incarnation);
  request.set_dropped_events(hello.dropped_events);
  request.set_log_folder(hello.log_folder);
  TRY(call(kHello, request.SerializeAsString(), deadline));
  return {};
}

Status PushClient::push_tasks(std::string_view events, Deadline deadline) {
  TRY(call(kPushTasks, events, deadline));
  return {};
}

Result<LogReceipt> PushClient::push_logs(const std::string& log_folder,
                                         const std::vector<LogChunk>& chunks, Deadline deadline) {
  wire::PushLogsRequest request;
  request.set_log_folder(log_folder);
  for (const LogChunk& chunk : chunks) {
    wire::PushLogsRequest::Chunk& sent = *request.add_chunks();
    sent.set_stream(chunk.stream);
    sent.set_name(chunk.name);
    sent.set_offset(chunk.offset);
    sent.set_size(chunk.size);
    sent.set_packed(chunk.packed);
    sent.set_after_gap(chunk.after_gap);
    sent.set_restarts(chunk.restarts);
    sent.set_has_whole_lines(chunk.has_whole_lines);
  }
  TRY_ASSIGN(const std::string bytes, call(kPushLogs, request.SerializeAsString(), deadline));
  wire::PushLogsReply reply;
  TRY(RpcServer::parse_request(bytes, reply));
  LogReceipt receipt{{reply.next_offsets().begin(), reply.next_offsets().end()},
                     reply.store_id(),
                     reply.wants_only_events(),
                     reply.is_busy()};
  for (const auto& gap : reply.gaps())
    receipt.gaps.push_back({gap.stream(), gap.start(), gap.end()});
  return receipt;
}

Result<std::string> PushClient::call(const char* method, std::string_view request,
                                     Deadline deadline) {
  if (!channel_) return Error{ErrorKind::Unavailable, "not connected"};
  Result<std::string> reply = channel_->call_raw(method, request, deadline);
  if (!reply && reply.error().kind != ErrorKind::Overloaded) channel_.reset();
  return reply;
}

void serve_log_search(RpcServer& server,
                      std::function<Result<LogMatches>(const LogSearch&, Deadline)> search) {
  // Streams have their own limit, so long searches cannot crowd out the calls that bring metrics.
  server.add_stream<wire::SearchLogsRequest>(
      kSearchLogs,
      [search = std::move(search)](const auto& request, RpcStreamWriter& stream) -> Status {
        const Millis limit = std::clamp<Millis>(Millis(request.time_limit_ms()), 0ms, 1h);
        TRY_ASSIGN(const LogMatches matches,
                   search({request.pattern(),
                           {request.globs().begin(), request.globs().end()},
                           request.max_matches()},
                          after(limit)));
        wire::SearchLogsReply reply;
        for (const LogMatch& match : matches.found) {
          wire::SearchLogsReply::Match& sent = *reply.add_matches();
          sent.set_file(match.file);
          sent.set_line_number(match.line_number);
          sent.set_text(match.text);
          sent.set_offset(match.offset);
          sent.set_check(match.check);
        }
        reply.set_capped(matches.capped);
        reply.set_unsearched_files(matches.unsearched_files);
        return stream.write(reply.SerializeAsString());
      });
}

Result<LogMatches> search_on_agent(const RpcChannel& agent, const LogSearch& search,
                                   Deadline deadline) {
  wire::SearchLogsRequest request;
  request.set_pattern(search.pattern);
  for (const std::string& glob : search.globs) request.add_globs(glob);
  request.set_max_matches(search.max_matches);
  request.set_time_limit_ms(time_left(deadline).count() * 9 / 10);
  wire::SearchLogsReply reply;
  TRY(agent.call(kSearchLogs, request, reply, deadline));
  LogMatches matches{.capped = reply.capped(), .unsearched_files = reply.unsearched_files()};
  for (const auto& match : reply.matches()) {
    matches.found.push_back(
        {match.file(), match.line_number(), match.text(), match.offset(), match.check()});
  }
  return matches;
}

void serve_vitals(RpcServer& server, std::function<Vitals()> read) {
  server.add_raw(kGetVitals, [read = std::move(read)](std::string_view) -> Result<std::string> {
    const Vitals vitals = read();
    wire::VitalsReply reply;
    reply.set_cpu_percent(vitals.cpu_percent);
    reply.set_memory_used(vitals.memory_used);
    reply.set_memory_total(vitals.memory_total);
    reply.set_disk_used(vitals.disk_used);
    reply.set_disk_free(vitals.disk_free);
    reply.set_metrics_problem(vitals.metrics_problem);
    reply.set_memory_limit(vitals.memory_limit);
    if (vitals.gpu_percent) reply.set_gpu_percent(*vitals.gpu_percent);
    reply.set_gpu_memory_used(vitals.gpu_memory_used);
    reply.set_gpu_memory_total(vitals.gpu_memory_total);
    return reply.SerializeAsString();
  });
}

Result<Vitals> vitals_from_agent(const RpcChannel& agent, Deadline deadline) {
  TRY_ASSIGN(const std::string bytes, agent.call_raw(kGetVitals, "", deadline));
  wire::VitalsReply reply;
  TRY(RpcServer::parse_request(bytes, reply));
  return Vitals{reply.cpu_percent(),
                reply.memory_used(),
                reply.memory_total(),
                reply.disk_used(),
                reply.disk_free(),
                reply.metrics_problem(),
                reply.memory_limit(),
                reply.has_gpu_percent() ? std::optional(reply.gpu_percent()) : std::nullopt,
                reply.gpu_memory_used(),
                reply.gpu_memory_total()};
}

}  // namespace rayscope
