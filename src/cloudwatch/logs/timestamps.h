#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace rayscope::cloudwatch {

// Finds the time that a log line gives for itself.
class TimestampFormat {
 public:
  // An ISO 8601 date and time at the line's start, after any level, bracket or colour, or in a JSON
  // line's time field. That covers Ray's C++ and Python processes, Serve and Python's `asctime`.
  static TimestampFormat common(bool is_utc);
  // The `timestamp_format` of Amazon's agent, found anywhere in the line.
  static Result<TimestampFormat> parse(std::string_view format, bool is_utc);

  bool is_configured() const { return is_configured_; }
  const std::shared_ptr<const re2::RE2>& pattern() const { return pattern_; }

  // In Unix milliseconds. A missing year or date is the latest that `written_ms` allows.
  std::optional<std::int64_t> find(std::string_view line, std::int64_t written_ms) const;

 private:
  std::shared_ptr<const re2::RE2> pattern_;
  std::string codes_;  // the format's letter for each group of the pattern
  bool is_utc_ = false;
  bool is_configured_ = false;
};

}  // namespace rayscope::cloudwatch
