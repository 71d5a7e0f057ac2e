#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/log.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

// The largest offset that Ray's log service accepts, which sends offsets as int32.
inline constexpr std::int64_t kLogServiceReach = (1LL << 31U) - 1;

// A client for the log service of one node's agent, which may be Ray's or ours.
class LogClient {
 public:
  static Result<std::unique_ptr<LogClient>> connect(const GcsClient& gcs, std::string_view node_id,
                                                    Deadline deadline);

  LogClient(Address address, Credentials credentials)
      : channel_(std::move(address), std::move(credentials)) {}

  // The names of folders end in a slash.
  Result<std::vector<std::string>> list(std::string_view glob, Deadline deadline) const;
  // Fails with NotFound if there is no such file.
  Status read(const LogRange& range, Deadline deadline,
              const std::function<Status(std::string_view)>& on_data,
              const std::function<bool()>& cancelled = {}) const;

  // Shorter than `count` at the end of the file, and empty if there is no such file.
  Result<std::string> read_bytes(const std::string& file, std::int64_t start, std::int64_t count,
                                 Deadline deadline) const;
  // Finds the size by reading single bytes, because the service does not report sizes. Returns at
  // most kLogServiceReach. `call_timeout` applies to each read.
  Result<std::int64_t> size_of(const std::string& file, Millis call_timeout) const;

  const RpcChannel& channel() const { return channel_; }

 private:
  RpcChannel channel_;
};

}  // namespace rayscope
