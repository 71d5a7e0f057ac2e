#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ray/gcs_client.h"

namespace rayscope {

struct LogRange {
  std::string file;         // relative to the log folder
  std::int32_t lines = -1;  // from the end of the range; -1 for all
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  bool follow = false;
};

// The log service of one node's agent, Ray's or ours.
class LogClient {
 public:
  static Result<std::unique_ptr<LogClient>> connect(const GcsClient& gcs, std::string_view node_id,
                                                    Deadline deadline);

  LogClient(Address address, Credentials credentials)
      : channel_(std::move(address), std::move(credentials)) {}

  // Folders end in a slash.
  Result<std::vector<std::string>> list(std::string_view glob, Deadline deadline) const;
  // Fails with NotFound if there is no such file.
  Status read(const LogRange& range, Deadline deadline,
              const std::function<Status(std::string_view)>& on_data,
              const std::function<bool()>& cancelled = {}) const;

 private:
  RpcChannel channel_;
};

}  // namespace rayscope
