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

// Ray's table of jobs says only that a driver has ended. Its entry among the workers says how.
// One thread at a time.
class DriverEnds {
 public:
  // Reads the ends that are not known yet. The ids are hex.
  Status learn(const GcsClient& gcs, const DecodeContext& decoding,
               std::span<const std::string> job_ids, Deadline deadline);
  DriverEnd of(const std::string& job_id) const;

 private:
  std::map<std::string, DriverEnd> known_;
};

}  // namespace rayscope
