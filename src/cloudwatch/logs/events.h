#pragma once

#include <cstdint>

#include "cloudwatch/config/agent_file.h"

namespace rayscope::cloudwatch {

// Even if each byte is invalid, and grows threefold, this stays under CloudWatch's 1 MB.
inline constexpr std::size_t kMaxEventBytes = 256 << 10;

struct LogEvent {
  std::string message;  // valid UTF-8; empty for blank lines, which CloudWatch does not take
  std::size_t end = 0;  // in the bytes
  std::int64_t time_ms = 0;
};

// Splits at most kMaxEventBytes into events. The last is left out, as it may go on, unless the
// writer `has_finished` or it fills the whole allowance.
std::vector<LogEvent> split_events(std::string_view bytes, bool has_finished,
                                   const Pattern& event_start);

}  // namespace rayscope::cloudwatch
