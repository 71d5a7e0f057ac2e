#pragma once

#include <cstdint>

#include "cloudwatch/config/agent_file.h"

namespace rayscope::cloudwatch {

// Even if each byte is invalid, and grows threefold, this stays under CloudWatch's 1 MB.
inline constexpr std::size_t kMaxEventBytes = 256 << 10;

struct LogEvent {
  std::string message;  // valid UTF-8; empty for blank lines, which CloudWatch does not take
  std::size_t end = 0;  // the offset just past the event, in the bytes that were split
  std::int64_t time_ms = 0;
};

// Splits at most kMaxEventBytes into events. The last event may be incomplete, so it is left out
// unless the writer `has_finished` or the event alone reaches kMaxEventBytes.
std::vector<LogEvent> split_events(std::string_view bytes, bool has_finished,
                                   const Pattern& event_start);

}  // namespace rayscope::cloudwatch
