#pragma once

#include <map>
#include <span>

#include "ray/decode_context.h"
#include "ray/gcs/gcs_client.h"

namespace rayscope {

struct DriverEnd {
  std::string error_type;  // empty if it exited normally, or its end is no longer known
  std::string message;
};

// Finds out how drivers ended. Ray's job table says only that a driver has ended; its entry in the
// worker table says how. Not thread-safe.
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
