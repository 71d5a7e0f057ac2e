#include "ray/agent/library_calls.h"

#include "rayscope/native.pb.h"

namespace rayscope {
namespace {

constexpr const char* kGetLibraryChanges = "/rayscope.Agent/GetLibraryChanges";

LibraryCursor cursor_in(const wire::LibraryCursor& message) {
  return {message.incarnation(), message.metrics(), message.records()};
}

void set_cursor(wire::LibraryCursor& message, const LibraryCursor& cursor) {
  message.set_incarnation(cursor.incarnation);
  message.set_metrics(cursor.metrics);
  message.set_records(cursor.records);
}

}  // namespace

void serve_library_changes(
    RpcServer& server,
    const std::function<Status(const LibraryCursor&, bool, const LibraryChangeSink&)>& answer) {
  server.add_stream<wire::GetLibraryChangesRequest>(
      kGetLibraryChanges, [answer](const auto& request, RpcStreamWriter& stream) {
        return answer(cursor_in(request.since()), request.only_facts(),
                      [&](const LibraryChanges& changes) {
                        wire::LibraryChanges message;
                        if (changes.next) set_cursor(*message.mutable_next(), *changes.next);
                        message.set_metrics(std::string(changes.metrics));
                        message.set_records(std::string(changes.records));
                        message.set_problem(std::string(changes.problem));
                        return stream.write(message.SerializeAsString());
                      });
      });
}

Status library_changes_from_agent(const RpcChannel& agent, const LibraryCursor& since,
                                  bool only_facts, Deadline deadline,
                                  const LibraryChangeSink& take) {
  wire::GetLibraryChangesRequest request;
  set_cursor(*request.mutable_since(), since);
  request.set_only_facts(only_facts);
  const auto deliver = [&](std::string_view bytes) -> Status {
    wire::LibraryChanges message;
    TRY(RpcServer::parse_request(bytes, message));
    return take({message.has_next() ? std::optional(cursor_in(message.next())) : std::nullopt,
                 message.metrics(), message.records(), message.problem()});
  };
  return agent.stream(kGetLibraryChanges, request, deadline, {.on_message = deliver});
}

}  // namespace rayscope
