#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Durations, sizes and times, as people type and read them.
namespace rayscope {

// "30s", "1.5 min", "1h30m". A unit is required.
std::optional<double> parse_duration_ms(std::string_view text);

// "10MB" (powers of 1000), "10MiB" (powers of 1024), or a bare count of bytes.
std::optional<double> parse_size_bytes(std::string_view text);

// Unix milliseconds from "2026-01-31", "2026-01-31 08:30[:15][Z|+01:00]" or "5m ago".
// Without a zone the time is local.
std::optional<std::int64_t> parse_time_ms(std::string_view text, std::int64_t now_ms);

struct TimeSpan {
  std::int64_t first_ms = 0;
  std::int64_t last_ms = 0;
};

// Also takes Unix milliseconds, and a time of day such as "03:12", which is the latest such time up
// to `latest_ms`. A time with no seconds stands for its whole minute, and one with them for that
// second.
std::optional<TimeSpan> parse_time_span(std::string_view text, std::int64_t now_ms,
                                        std::int64_t latest_ms);
// Adds this process's zone to a time that has none, for a server whose own may differ.
std::string with_local_zone(std::string_view time);

std::string format_duration(double ms);
std::string format_size(double bytes);
std::string format_count(std::int64_t count);         // 12,030
std::string format_number(double number);             // 0.0125, 3.5, 12,030
std::string format_local_time(std::int64_t unix_ms);  // 2026-01-31 08:30:15

}  // namespace rayscope
