#pragma once

#include <cstdint>
#include <string_view>

namespace rayscope {

// The logs of Data and Serve give their writer's local time, and no zone. That zone need not be
// ours, so it is found from a moment that is known both ways. Until then it is taken to be ours.
class LogZone {
 public:
  // `local_time` is like "2026-01-31 08:30:15". This gives 0 for anything else.
  std::int64_t to_unix_ms(std::string_view local_time) const;

  // Each of these keeps the zone if the two times cannot be of one moment.

  // From a log's last lines, and the time at which its file last changed.
  LogZone matched_to_log(std::string_view lines, std::int64_t modified_ms) const;
  // From the local time in a session's name, and the start of its first node.
  LogZone matched_to_session(std::string_view session_name, std::int64_t start_ms) const;

 private:
  LogZone matched_to(std::string_view local_time, std::int64_t time_ms) const;

  std::int64_t ahead_of_ours_ms_ = 0;
};

}  // namespace rayscope
