#pragma once

#include "cloudwatch/aws_client.h"
#include "cloudwatch/config/agent_file.h"

namespace rayscope::cloudwatch {

// The tag of the log groups that rayscope has made. Its value is the cluster's name.
inline constexpr const char* kOwnerTag = "rayscope-cluster";

// The events of one PutLogEvents call, within its limits.
class LogBatch {
 public:
  // False if there is no room for it, or it is too far in time from the others.
  bool add(std::string_view message, std::int64_t time_ms);
  // Creates the group and the stream if they are missing. Events that AWS will never accept are
  // counted as lost, and do not make this fail.
  Status send(const Aws& aws, const std::string& cluster, const LogSource& source);

 private:
  std::vector<std::pair<std::int64_t, std::string>> events_;
  std::size_t bytes_ = 0;
  std::int64_t first_ms_ = 0;
  std::int64_t last_ms_ = 0;
};

}  // namespace rayscope::cloudwatch
