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

std::string format_duration(double ms);
std::string format_size(double bytes);
std::string format_count(std::int64_t count);         // 12,030
std::string format_local_time(std::int64_t unix_ms);  // 2026-01-31 08:30:15

}  // namespace rayscope
