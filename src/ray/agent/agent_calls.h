#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ray/rpc/rpc_server.h"

// The calls that Ray's dashboard makes to a node's agent for logs and profiles, as plain types.
namespace rayscope {

struct LogRead {
  std::string name;
  std::optional<std::int64_t> last_lines;  // if unset, every line is read
  std::int64_t start = 0;
  std::optional<std::int64_t> end;
  std::optional<Millis> follow_interval;  // if unset, the read stops at the end of the file
};

// The answer to a LogRead. Call refuse(), or accept() and then write().
class LogReply {
 public:
  explicit LogReply(RpcStreamWriter& stream) : stream_(stream) {}

  void refuse(std::string_view reason);
  void accept() { stream_.send_metadata({}); }
  Status write(std::string_view data);
  bool cancelled() const { return stream_.cancelled(); }

 private:
  RpcStreamWriter& stream_;
};

void serve_list_logs(RpcServer& server,
                     std::function<Result<std::vector<std::string>>(std::string_view glob)> list);
void serve_stream_log(RpcServer& server, std::function<Status(const LogRead&, LogReply&)> read);

struct StackSampling {
  struct Recording {
    std::string format;
    std::uint32_t seconds = 0;
    bool idle_threads = false;
  };

  std::uint32_t pid = 0;
  bool native_frames = false;
  bool subprocesses = false;
  std::optional<Recording> recording;  // if unset, the stacks are dumped once
};

// An error reaches the caller as a reply that says `success: false`, with the message.
void serve_stack_sampling(RpcServer& server,
                          const std::function<Result<std::string>(const StackSampling&)>& sample);

}  // namespace rayscope
