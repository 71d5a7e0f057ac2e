#pragma once

#include <deque>

#include "cloudwatch/logs/events.h"
#include "cloudwatch/logs/timestamps.h"

namespace rayscope::cloudwatch {

// When each part of a file was written, as far as looks at its size and time of change tell.
class WriteTimes {
 public:
  struct Span {
    std::int64_t after_ms = 0;
    std::int64_t by_ms = 0;
  };

  // Nothing in the file is older than `born_ms`.
  explicit WriteTimes(std::int64_t born_ms) : after_ms_(born_ms) {}
  WriteTimes() = default;

  void note(std::int64_t size, std::int64_t modified_ms);
  void forget_up_to(std::int64_t offset);
  bool empty() const { return looks_.empty(); }

  // Of the byte at `offset`, which a look must have covered.
  Span of(std::int64_t offset) const;

 private:
  struct Look {
    std::int64_t size = 0;
    std::int64_t modified_ms = 0;
  };

  std::int64_t after_ms_ = 0;
  std::deque<Look> looks_;
};

// Sets the time of events that were split from a file at `offset`: the one in an event's first
// line, else the time by which it was written. Lines without a time keep their place among those
// with one. If the file `goes_on`, the last events may be removed, to be dated with what follows.
void date_events(std::vector<LogEvent>& events, std::int64_t offset, bool goes_on,
                 const WriteTimes& written, const TimestampFormat& format);

}  // namespace rayscope::cloudwatch
