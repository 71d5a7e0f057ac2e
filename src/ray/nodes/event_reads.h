#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "ray/gcs/gcs_client.h"
#include "ray/nodes/node_reads.h"

namespace rayscope {

class LogClient;

// Follows the event files of one node through its agent's log service.
class EventFollower {
 public:
  // The events written since the last call. `left_out` counts the files that are still to be read.
  Result<NodeRead> read(const GcsClient& gcs, const NodeInfo& node, const DecodeContext& decoding,
                        Deadline deadline);

 private:
  struct File {
    std::int64_t offset = 0;
    std::int64_t read_in_round = 0;  // 0 until it has been read to its end
  };

  // The whole lines after `file.offset`.
  Result<std::string> read_lines(const LogClient& agent, const std::string& name, File& file,
                                 Deadline deadline) const;

  std::map<std::string, File> files_;
  std::int64_t round_ = 0;
};

// Returns nullopt if the line is not an event.
std::optional<Row> event_row(std::string_view line, const std::string& node_id,
                             const DecodeContext& decoding);

}  // namespace rayscope
