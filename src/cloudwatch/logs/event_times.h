#pragma once

#include <deque>

#include "cloudwatch/logs/events.h"
#include "cloudwatch/logs/timestamps.h"

namespace rayscope::cloudwatch {

// Estimates when each part of a file was written, from samples of its size and modification time.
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
  bool empty() const { return samples_.empty(); }

  // When the byte at `offset` was written. A sample must have covered that byte.
  Span of(std::int64_t offset) const;

 private:
  struct Sample {
    std::int64_t size = 0;
    std::int64_t modified_ms = 0;
  };

  std::int64_t after_ms_ = 0;
  std::deque<Sample> samples_;
};

// Sets the times of events that were read from a file at `offset`. An event gets the timestamp in
// its first line, or else the time by which it was written, but never a later time than the next
// event with a timestamp. If the file `has_more` bytes, the last events may be removed from the
// list, so that they are dated together with what follows.
void date_events(std::vector<LogEvent>& events, std::int64_t offset, bool has_more,
                 const WriteTimes& written, const TimestampFormat& format);

}  // namespace rayscope::cloudwatch
