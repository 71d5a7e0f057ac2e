#pragma once

#include <map>
#include <optional>
#include <span>

#include "ray/decode_context.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

struct DriverEnd {
  std::string error_type;  // empty if it exited normally, or its end is no longer known
  std::string message;
  std::optional<std::int64_t> exit_code;
};

// Finds out how drivers ended. Ray's job table says only that a driver has ended; its entry in the
// worker table says how, and so may a note that the start-up hook left. Not thread-safe.
class DriverEnds {
 public:
  // Looks up the drivers of these ended jobs, unless they are cached. The ids are hex.
  Status learn(const GcsClient& gcs, const DecodeContext& decoding,
               std::span<const std::string> job_ids, Deadline deadline);
  DriverEnd of(const std::string& job_id) const;

 private:
  std::map<std::string, DriverEnd> known_;
};

}  // namespace rayscope
