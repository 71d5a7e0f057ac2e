#include "cloudwatch/logs/event_times.h"

namespace rayscope::cloudwatch {
namespace {

// Beyond this many, samples are merged, so a long outage costs precision but no memory.
constexpr std::size_t kMaxSamples = 256;
// A line may wait in its writer's buffer. This is less than any two time zones differ by.
constexpr Millis kLongestBuffering = 10min;
// The kernel stamps files by a coarse clock.
constexpr Millis kClockSlack = 2s;

// A timestamp far from when the line was written is part of the message, or is in another zone.
bool is_plausible(std::int64_t time_ms, const WriteTimes::Span& span) {
  return time_ms >= span.after_ms - kLongestBuffering.count() &&
         time_ms <= span.by_ms + kClockSlack.count();
}

}  // namespace

void WriteTimes::note(std::int64_t size, std::int64_t modified_ms) {
  if (!samples_.empty() && size <= samples_.back().size) return;
  samples_.push_back({size, modified_ms});
  if (samples_.size() <= kMaxSamples) return;
  // Drop the sample whose neighbors are closest in time, which loses the least precision.
  const auto loss = [&](std::size_t at) {
    return samples_[at + 1].modified_ms - samples_[at - 1].modified_ms;
  };
  std::size_t least = 1;
  for (std::size_t at = 2; at + 1 < samples_.size(); ++at) {
    if (loss(at) < loss(least)) least = at;
  }
  samples_.erase(samples_.begin() + static_cast<std::ptrdiff_t>(least));
}

void WriteTimes::forget_up_to(std::int64_t offset) {
  for (; samples_.size() > 1 && samples_.front().size <= offset; samples_.pop_front()) {
    after_ms_ = samples_.front().modified_ms;
  }
}

WriteTimes::Span WriteTimes::of(std::int64_t offset) const {
  const auto sample = std::ranges::upper_bound(samples_, offset, {}, &Sample::size);
  if (sample == samples_.end()) return {after_ms_, unix_ms()};
  return {sample == samples_.begin() ? after_ms_ : std::prev(sample)->modified_ms,
          sample->modified_ms};
}

void date_events(std::vector<LogEvent>& events, std::int64_t offset, bool has_more,
                 const WriteTimes& written, const TimestampFormat& format) {
  std::optional<std::int64_t> next_own_ms;
  std::size_t last_with_own = 0;
  for (std::size_t index = events.size(); index-- > 0;) {
    LogEvent& event = events[index];
    const std::size_t start = index == 0 ? 0 : events[index - 1].end;
    const WriteTimes::Span span = written.of(offset + static_cast<std::int64_t>(start));
    const std::string_view text = event.message;
    const auto own_ms = format.find(text.substr(0, text.find('\n')), span.by_ms);
    if (own_ms && (format.is_configured() || is_plausible(*own_ms, span))) {
      event.time_ms = *own_ms;
      next_own_ms = own_ms;
      last_with_own = std::max(last_with_own, index);
    } else {
      event.time_ms = std::min(span.by_ms, next_own_ms.value_or(span.by_ms));
    }
  }
  if (has_more && last_with_own > 0) events.resize(last_with_own);
}

}  // namespace rayscope::cloudwatch
