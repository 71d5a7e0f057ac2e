#pragma once

#include "ray/rpc/rpc_channel.h"
#include "ray/rpc/rpc_server.h"

// Both ends of the call in proto/rayscope/native.proto that follows Ray's libraries on a node.

namespace rayscope {

struct LibraryCursor {
  std::string incarnation;
  std::int64_t metrics = 0;
  std::int64_t records = 0;
};

// One message of the answer. Any part may be missing.
struct LibraryChanges {
  std::optional<LibraryCursor> next;
  std::string_view metrics;
  std::string_view records;
  std::string_view problem;
};
using LibraryChangeSink = std::function<Status(const LibraryChanges&)>;

void serve_library_changes(RpcServer& server,
                           const std::function<Status(const LibraryCursor& since, bool only_facts,
                                                      const LibraryChangeSink&)>& answer);

// Ray's own agent fails this with Unsupported.
Status library_changes_from_agent(const RpcChannel& agent, const LibraryCursor& since,
                                  bool only_facts, Deadline deadline,
                                  const LibraryChangeSink& take);

}  // namespace rayscope
