#include "cloudwatch/logs/events.h"

#include <re2/re2.h>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

// An indented line continues an event, and so does the rest of a Python traceback.
class EventBounds {
 public:
  bool starts_event(std::string_view line) {
    if (line.starts_with(' ') || line.starts_with('\t')) {
      if (line.starts_with("  File \"")) state_ = State::AwaitsException;
      return false;
    }
    const State before = std::exchange(state_, State::Plain);
    if (line.starts_with("During handling of the above exception") ||
        line.starts_with("The above exception was the direct cause")) {
      state_ = State::AwaitsTraceback;
      return false;
    }
    if (line.starts_with("Traceback (most recent call last)")) {
      return before != State::AwaitsTraceback;
    }
    return before == State::Plain;
  }

 private:
  enum class State : std::uint8_t { Plain, AwaitsException, AwaitsTraceback };
  State state_ = State::Plain;
};

LogEvent event_of(std::string_view bytes, std::size_t start, std::size_t end) {
  std::string_view text = bytes.substr(start, end - start);
  if (trim(text).empty()) return {"", end};
  text.remove_prefix(text.find_first_not_of("\r\n"));
  return {valid_utf8(text.substr(0, text.find_last_not_of("\r\n") + 1)), end};
}

}  // namespace

std::vector<LogEvent> split_events(std::string_view bytes, bool has_finished,
                                   const Pattern& event_start) {
  std::vector<LogEvent> events;
  EventBounds bounds;
  std::size_t start = 0;
  std::size_t at = 0;
  while (at < bytes.size()) {
    const std::size_t newline = bytes.find('\n', at);
    if (newline == std::string_view::npos && !has_finished) break;
    const std::string_view line = bytes.substr(at, newline - at);
    const bool starts = event_start ? RE2::PartialMatch({line.data(), line.size()}, *event_start)
                                    : !trim(line).empty() && bounds.starts_event(line);
    if (starts && at > start) events.push_back(event_of(bytes, std::exchange(start, at), at));
    at = std::min(at + line.size() + 1, bytes.size());
  }
  if (has_finished && at > start) events.push_back(event_of(bytes, start, at));
  if (events.empty() && bytes.size() >= kMaxEventBytes) {
    std::string split_character;
    events.push_back(
        event_of(bytes, 0, at > 0 ? at : whole_characters(split_character, bytes).size()));
  }
  return events;
}

}  // namespace rayscope::cloudwatch
