#include "cloudwatch/logs/event_times.h"

namespace rayscope::cloudwatch {
namespace {

// An outage of any length fits: older looks grow coarser.
constexpr std::size_t kMaxLooks = 256;
// A line may wait in its writer's buffer. This is less than any two time zones differ by.
constexpr Millis kLongestBuffering = 10min;
// The kernel stamps files by a coarse clock.
constexpr Millis kClockSlack = 2s;

// A date that cannot be when the line was written is data, or is of another time zone.
bool is_plausible(std::int64_t time_ms, const WriteTimes::Span& span) {
  return time_ms >= span.after_ms - kLongestBuffering.count() &&
         time_ms <= span.by_ms + kClockSlack.count();
}

}  // namespace

void WriteTimes::note(std::int64_t size, std::int64_t modified_ms) {
  if (!looks_.empty() && size <= looks_.back().size) return;
  looks_.push_back({size, modified_ms});
  if (looks_.size() <= kMaxLooks) return;
  // The look goes whose bytes lose least by taking the next one's time.
  const auto loss = [&](std::size_t at) {
    return looks_[at + 1].modified_ms - looks_[at - 1].modified_ms;
  };
  std::size_t least = 1;
  for (std::size_t at = 2; at + 1 < looks_.size(); ++at) {
    if (loss(at) < loss(least)) least = at;
  }
  looks_.erase(looks_.begin() + static_cast<std::ptrdiff_t>(least));
}

void WriteTimes::forget_up_to(std::int64_t offset) {
  for (; looks_.size() > 1 && looks_.front().size <= offset; looks_.pop_front()) {
    after_ms_ = looks_.front().modified_ms;
  }
}

WriteTimes::Span WriteTimes::of(std::int64_t offset) const {
  const auto look = std::ranges::upper_bound(looks_, offset, {}, &Look::size);
  if (look == looks_.end()) return {after_ms_, unix_ms()};
  return {look == looks_.begin() ? after_ms_ : std::prev(look)->modified_ms, look->modified_ms};
}

void date_events(std::vector<LogEvent>& events, std::int64_t offset, bool goes_on,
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
  if (goes_on && last_with_own > 0) events.resize(last_with_own);
}

}  // namespace rayscope::cloudwatch
