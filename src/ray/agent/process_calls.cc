#include "ray/agent/process_calls.h"

#include <unordered_map>

#include "model/row_json.h"
#include "rayscope/native.pb.h"

namespace rayscope {
namespace {

constexpr const char* kGetProcesses = "/rayscope.Agent/GetProcesses";
constexpr const char* kGetStacks = "/rayscope.Agent/GetStacks";
constexpr const char* kProfile = "/rayscope.Agent/Profile";

template <typename Message>
void add_wanted(Message& message, const std::vector<StackRequest>& requests) {
  for (const StackRequest& request : requests) {
    wire::WantedProcess& wanted = *message.add_processes();
    wanted.set_pid(request.pid);
    wanted.set_started_by_ms(request.started_by_ms);
    wanted.set_max_age_ms(request.max_age_ms);
    wanted.set_priority(static_cast<int>(request.priority));
  }
}

template <typename Message>
std::vector<StackRequest> wanted_in(const Message& message) {
  constexpr int kHighest = static_cast<int>(StackRequest::Priority::Asked);
  std::vector<StackRequest> requests;
  for (const wire::WantedProcess& wanted : message.processes()) {
    requests.push_back(
        {"", wanted.pid(), wanted.started_by_ms(), wanted.max_age_ms(),
         static_cast<StackRequest::Priority>(std::clamp(wanted.priority(), 0, kHighest))});
  }
  return requests;
}

std::string rows_reply(Resource resource, std::span<const Row> rows) {
  wire::RowsReply reply;
  reply.set_rows(rows_to_json(resource, rows));
  return reply.SerializeAsString();
}

Result<std::vector<Row>> call_for_rows(const RpcChannel& agent, const char* method,
                                       Resource resource, std::string_view request,
                                       Deadline deadline) {
  TRY_ASSIGN(const std::string bytes, agent.call_raw(method, request, deadline));
  wire::RowsReply reply;
  TRY(RpcServer::parse_request(bytes, reply));
  return rows_from_json(resource, reply.rows());
}

std::string profile_reply(const std::vector<ProcessProfile>& profiles) {
  wire::ProfileReply reply;
  std::unordered_map<std::string_view, int> indexes;
  for (const ProcessProfile& profile : profiles) {
    wire::ProfileReply::Process& process = *reply.add_processes();
    process.set_pid(profile.pid);
    process.set_problem(profile.problem);
    for (const ProfileSample& sample : profile.samples) {
      wire::ProfileReply::Sample& sent = *process.add_samples();
      sent.set_milliseconds(sample.milliseconds);
      for (const std::string& frame : sample.frames) {
        const auto [entry, is_new] = indexes.try_emplace(frame, reply.frames_size());
        if (is_new) reply.add_frames(frame);
        sent.add_frames(entry->second);
      }
    }
  }
  return reply.SerializeAsString();
}

}  // namespace

void serve_processes(RpcServer& server, const ProcessHandlers& handlers) {
  server.add_raw(kGetProcesses,
                 [read = handlers.processes](std::string_view) -> Result<std::string> {
                   return rows_reply(Resource::Processes, read());
                 });
  // As streams, these slow calls cannot crowd out those that bring metrics.
  server.add_stream<wire::GetStacksRequest>(
      kGetStacks, [look = handlers.stacks](const auto& request, RpcStreamWriter& stream) {
        const Millis limit = std::clamp<Millis>(Millis(request.time_limit_ms()), 0ms, 1h);
        std::vector<Row> rows;
        for (const ProcessStack& stack : look(wanted_in(request), after(limit)))
          rows.push_back(stack_row(stack));
        return stream.write(rows_reply(Resource::Stacks, rows));
      });
  server.add_stream<wire::ProfileRequest>(
      kProfile,
      [profile = handlers.profile](const auto& request, RpcStreamWriter& stream) -> Status {
        TRY_ASSIGN(const auto profiles,
                   profile({wanted_in(request), request.seconds(), request.idle_threads()}));
        return stream.write(profile_reply(profiles));
      });
}

Result<std::vector<Row>> processes_from_agent(const RpcChannel& agent, Deadline deadline) {
  return call_for_rows(agent, kGetProcesses, Resource::Processes, "", deadline);
}

Result<std::vector<ProcessStack>> stacks_from_agent(const RpcChannel& agent,
                                                    const std::vector<StackRequest>& requests,
                                                    Deadline deadline) {
  wire::GetStacksRequest request;
  add_wanted(request, requests);
  request.set_time_limit_ms(time_left(deadline).count() * 8 / 10);
  TRY_ASSIGN(std::vector<Row> rows, call_for_rows(agent, kGetStacks, Resource::Stacks,
                                                  request.SerializeAsString(), deadline));
  std::vector<ProcessStack> stacks;
  for (Row& row : rows) stacks.push_back(stack_of(whole_record(Resource::Stacks, std::move(row))));
  return stacks;
}

Result<std::vector<ProcessProfile>> profile_on_agent(const RpcChannel& agent,
                                                     const ProfileRequest& request,
                                                     Deadline deadline) {
  wire::ProfileRequest message;
  add_wanted(message, request.processes);
  message.set_seconds(request.seconds);
  message.set_idle_threads(request.idle_threads);
  wire::ProfileReply reply;
  TRY(agent.call(kProfile, message, reply, deadline));
  std::vector<ProcessProfile> profiles;
  for (const auto& process : reply.processes()) {
    ProcessProfile& profile = profiles.emplace_back(process.pid(), process.problem());
    for (const auto& sent : process.samples()) {
      ProfileSample& sample =
          profile.samples.emplace_back(ProfileSample{.milliseconds = sent.milliseconds()});
      for (const int index : sent.frames()) {
        if (index >= 0 && index < reply.frames_size()) sample.frames.push_back(reply.frames(index));
      }
    }
  }
  return profiles;
}

}  // namespace rayscope
