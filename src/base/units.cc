#include "base/units.h"

#include <re2/re2.h>

#include <array>
#include <cmath>
#include <ctime>

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::int64_t kSecond = 1000;
constexpr std::int64_t kMinute = 60 * kSecond;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;

std::optional<double> duration_unit_ms(std::string_view unit) {
  struct Unit {
    std::string_view spellings;
    double ms;
  };
  static constexpr std::array<Unit, 7> kUnits = {{
      {"us", 0.001},
      {"ms msec millis millisecond milliseconds", 1},
      {"s sec secs second seconds", kSecond},
      {"m min mins minute minutes", kMinute},
      {"h hr hrs hour hours", kHour},
      {"d day days", kDay},
      {"w week weeks", 7 * kDay},
  }};
  for (const Unit& known : kUnits) {
    for (const std::string_view spelling : split(known.spellings, ' ')) {
      if (spelling == unit) return known.ms;
    }
  }
  return std::nullopt;
}

int to_int(const std::string& digits) {
  return static_cast<int>(parse_int(digits).value_or(0));
}

}  // namespace

std::optional<double> parse_duration_ms(std::string_view text) {
  static const RE2 kPart(R"(\s*(\d+\.?\d*|\.\d+)\s*([a-z]+))");
  const std::string lowered = to_lower(trim(text));
  re2::StringPiece rest(lowered);
  std::optional<double> total;
  double amount = 0;
  std::string unit;
  while (RE2::Consume(&rest, kPart, &amount, &unit)) {
    const auto scale = duration_unit_ms(unit);
    if (!scale) return std::nullopt;
    total = total.value_or(0) + amount * *scale;
  }
  return rest.empty() ? total : std::nullopt;
}

std::optional<double> parse_size_bytes(std::string_view text) {
  static const RE2 kSize(R"((-?\d+\.?\d*(?:e\d+)?|\.\d+)\s*(?:([kmgtp])(i?))?(?:b|bytes?)?)");
  double amount = 0;
  std::string prefix;
  std::string binary;
  if (!RE2::FullMatch(to_lower(trim(text)), kSize, &amount, &prefix, &binary)) return std::nullopt;
  if (prefix.empty()) return amount;
  const auto power = static_cast<double>(std::string_view("kmgtp").find(prefix) + 1);
  return amount * std::pow(binary.empty() ? 1000.0 : 1024.0, power);
}

std::optional<std::int64_t> parse_time_ms(std::string_view text, std::int64_t now_ms) {
  const std::string lowered = to_lower(trim(text));
  if (lowered.ends_with("ago")) {
    const auto ago = parse_duration_ms(std::string_view(lowered).substr(0, lowered.size() - 3));
    if (!ago || *ago > static_cast<double>(now_ms)) return std::nullopt;
    return now_ms - std::llround(*ago);
  }
  static const RE2 kTime(R"((\d{4})-(\d\d)-(\d\d)(?:[t ](\d\d?):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?)?)"
                         R"( ?(z|([+-])(\d\d):?(\d\d))?)");
  std::array<std::string, 11> part;
  auto& [year, month, day, hour, minute, second, fraction, zone, sign, zone_h, zone_m] = part;
  if (!RE2::FullMatch(lowered, kTime, &year, &month, &day, &hour, &minute, &second, &fraction,
                      &zone, &sign, &zone_h, &zone_m)) {
    return std::nullopt;
  }
  std::tm fields{};
  fields.tm_year = to_int(year) - 1900;
  fields.tm_mon = to_int(month) - 1;
  fields.tm_mday = to_int(day);
  fields.tm_hour = to_int(hour);
  fields.tm_min = to_int(minute);
  fields.tm_sec = to_int(second);
  fields.tm_isdst = -1;
  const std::int64_t seconds = zone.empty() ? std::mktime(&fields) : timegm(&fields);
  // Both calls roll an impossible date, such as 30 February, over into the next month.
  if (fields.tm_mon != to_int(month) - 1 || fields.tm_mday != to_int(day)) return std::nullopt;
  const std::int64_t offset = to_int(zone_h) * kHour + to_int(zone_m) * kMinute;
  return seconds * kSecond + std::llround(parse_double(fraction).value_or(0) * kSecond) -
         (sign == "-" ? -offset : offset);
}

std::optional<TimeSpan> parse_time_span(std::string_view text, std::int64_t now_ms,
                                        std::int64_t latest_ms) {
  static const RE2 kClock(R"((\d{4}-\d\d-\d\d[t ])?\d\d?:\d\d(:\d\d)?.*)");
  const std::string time = to_lower(trim(text));
  if (const auto number = parse_int(time); number > kDay * 365) return TimeSpan{*number, *number};
  std::string date;
  std::string seconds;
  const bool has_clock = RE2::FullMatch(time, kClock, &date, &seconds);
  std::optional<std::int64_t> first_ms = parse_time_ms(time, now_ms);
  // In another zone, it may already be tomorrow.
  for (int days = 1;
       has_clock && date.empty() && days >= -2 && (!first_ms || *first_ms > latest_ms); --days)
    first_ms =
        parse_time_ms(format_local_time(latest_ms + days * kDay).substr(0, 11) + time, now_ms);
  if (!first_ms) return std::nullopt;
  return TimeSpan{*first_ms,
                  *first_ms + (has_clock ? (seconds.empty() ? kMinute : kSecond) - 1 : 0)};
}

std::string with_local_zone(std::string_view time) {
  static const RE2 kWithoutZone(R"((?:\d{4}-\d\d-\d\d[Tt ])?\d\d?:\d\d(?::[\d.]+)?)");
  std::string text(trim(time));
  const std::int64_t now_ms = unix_ms();
  const std::optional<TimeSpan> local = parse_time_span(text, now_ms, now_ms);
  if (!local || !RE2::FullMatch(text, kWithoutZone)) return text;
  const std::time_t seconds = local->first_ms / kSecond;
  std::tm fields{};
  localtime_r(&seconds, &fields);
  const std::int64_t minutes = std::abs(fields.tm_gmtoff) / 60;
  return fmt::format("{}{}{:02}:{:02}", text, fields.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
                     minutes % 60);
}

std::string format_duration(double ms) {
  const std::int64_t whole = std::llround(std::max(0.0, ms));
  if (whole < kSecond) return fmt::format("{}ms", whole);
  if (whole < 10 * kSecond) return fmt::format("{:.1f}s", ms / kSecond);
  if (whole < kMinute) return fmt::format("{}s", whole / kSecond);
  if (whole < kHour) return fmt::format("{}m{:02}s", whole / kMinute, whole % kMinute / kSecond);
  if (whole < kDay) return fmt::format("{}h{:02}m", whole / kHour, whole % kHour / kMinute);
  return fmt::format("{}d{:02}h", whole / kDay, whole % kDay / kHour);
}

std::string format_size(double bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB"};
  if (bytes < 1024) return fmt::format("{:.0f} B", bytes);
  std::size_t unit = 0;
  bytes /= 1024;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.1f} {}", bytes, kUnits[unit]);
}

std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  const std::size_t sign = count < 0 ? 1 : 0;
  for (std::size_t end = digits.size(); end > sign + 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string format_number(double number) {
  const double size = std::abs(number);
  return size >= 100 && size < 1e15 ? format_count(std::llround(number))
                                    : fmt::format("{:.3g}", number);
}

std::string format_local_time(std::int64_t unix_ms) {
  const std::time_t seconds = unix_ms / kSecond;
  std::tm fields{};
  localtime_r(&seconds, &fields);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &fields)};
}

}  // namespace rayscope
