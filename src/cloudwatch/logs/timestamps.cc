#include "cloudwatch/logs/timestamps.h"

#include <re2/re2.h>

#include <array>
#include <ctime>
#include <map>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

constexpr std::size_t kMaxFields = 16;
constexpr std::size_t kSearchedBytes = 1024;
constexpr std::int64_t kMaxPatternMemory = 256 << 10;
constexpr std::int64_t kClockSlackSeconds = 7200;  // as far ahead as CloudWatch takes an event
constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";

constexpr const char* kCommonPattern =
    R"re(^(?:(?:\x1b\[[0-9;]*m|[\[( ]|[A-Z]+:?[ \t])*|\{(?:.*?, ?)?"(?:asctime|timestamp|time)": ?"))re"
    R"re((\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d):(\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:?\d\d)?)re";

const char* pattern_of(char code) {
  static const std::map<char, const char*> kPatterns{
      {'Y', R"(\d{4})"},    {'y', R"(\d\d)"},      {'m', R"(\d\d?)"},
      {'b', "[A-Za-z]{3}"}, {'B', "[A-Za-z]{3,}"}, {'d', R"( ?\d\d?)"},
      {'a', "[A-Za-z]{3}"}, {'A', "[A-Za-z]{6,}"}, {'H', R"(\d\d?)"},
      {'I', R"(\d\d?)"},    {'p', "[AP]M"},        {'M', R"(\d\d?)"},
      {'S', R"(\d\d?)"},    {'f', R"(\d+)"},       {'z', R"(Z|[+-]\d\d:?\d\d)"},
      {'Z', "[A-Z]{3,5}"}};
  const auto found = kPatterns.find(code);
  return found == kPatterns.end() ? nullptr : found->second;
}

int number_in(std::string_view digits) {
  return static_cast<int>(parse_int(trim(digits)).value_or(0));
}

// The fields of a timestamp in a log line. A missing year, month or day is -1.
struct Stamp {
  std::tm time{.tm_mday = -1, .tm_mon = -1, .tm_year = -1};
  int millis = 0;
  std::optional<int> zone_seconds;
  std::optional<bool> is_afternoon;

  // Returns false if the value is out of range for the field.
  bool set(char code, std::string_view text) {
    switch (code) {
      case 'Y':
        time.tm_year = number_in(text) - 1900;
        break;
      case 'y':
        time.tm_year = number_in(text) + 100;
        break;
      case 'm':
        time.tm_mon = number_in(text) - 1;
        return time.tm_mon >= 0 && time.tm_mon < 12;
      case 'b':
      case 'B':
        return set_month(text);
      case 'd':
        time.tm_mday = number_in(text);
        return time.tm_mday >= 1 && time.tm_mday <= 31;
      case 'H':
      case 'I':
        time.tm_hour = number_in(text);
        return time.tm_hour < 24;
      case 'p':
        is_afternoon = text == "PM";
        break;
      case 'M':
        time.tm_min = number_in(text);
        return time.tm_min < 60;
      case 'S':
        time.tm_sec = number_in(text);
        return time.tm_sec <= 60;
      case 'f':
        millis = number_in((std::string(text.substr(0, 3)) + "00").substr(0, 3));
        break;
      case 'z':
        set_zone(text);
        break;
      case 'Z':
        if (text == "UTC" || text == "GMT") zone_seconds = 0;
        break;
      default:
        break;
    }
    return true;
  }

  bool set_month(std::string_view name) {
    for (std::size_t at = 0; at < kMonths.size(); at += 3) {
      if (equals_ignoring_case(kMonths.substr(at, 3), name.substr(0, 3))) {
        time.tm_mon = static_cast<int>(at / 3);
      }
    }
    return time.tm_mon >= 0;
  }

  void set_zone(std::string_view text) {
    zone_seconds = 0;
    if (text == "Z") return;
    const int minutes = number_in(text.substr(1, 2)) * 60 + number_in(text.substr(text.size() - 2));
    zone_seconds = (text.front() == '-' ? -60 : 60) * minutes;
  }
};

// mktime() looks at /etc/localtime on each call, and most lines share a minute with the one before.
std::int64_t from_local(std::tm time) {
  thread_local std::optional<std::pair<std::int64_t, std::int64_t>> offset_of_minute;
  std::tm copy = time;
  const std::int64_t as_utc = timegm(&copy);
  if (!offset_of_minute || offset_of_minute->first != as_utc / 60) {
    time.tm_isdst = -1;
    offset_of_minute.emplace(as_utc / 60, as_utc - std::mktime(&time));
  }
  return as_utc - offset_of_minute->second;
}

std::int64_t unix_seconds(Stamp stamp, std::int64_t written_s) {
  std::tm& time = stamp.time;
  if (stamp.is_afternoon) time.tm_hour = time.tm_hour % 12 + (*stamp.is_afternoon ? 12 : 0);
  const auto convert = [&] {
    std::tm copy = time;
    return stamp.zone_seconds ? timegm(&copy) - *stamp.zone_seconds : from_local(time);
  };
  const bool has_day = time.tm_mon >= 0 && time.tm_mday >= 0;
  if (has_day && time.tm_year >= 0) return convert();

  const std::time_t written = written_s + stamp.zone_seconds.value_or(0);
  std::tm today{};
  (stamp.zone_seconds ? gmtime_r : localtime_r)(&written, &today);
  time.tm_year = today.tm_year;
  if (!has_day) {
    time.tm_mon = today.tm_mon;
    time.tm_mday = today.tm_mday;
  }
  if (convert() > written_s + kClockSlackSeconds) --(has_day ? time.tm_year : time.tm_mday);
  return convert();
}

}  // namespace

TimestampFormat TimestampFormat::common(bool is_utc) {
  static const auto kPattern = std::make_shared<const RE2>(kCommonPattern, RE2::Latin1);
  TimestampFormat common;
  common.pattern_ = kPattern;
  common.codes_ = "YmdHMSfz";
  common.is_utc_ = is_utc;
  return common;
}

Result<TimestampFormat> TimestampFormat::parse(std::string_view format, bool is_utc) {
  TimestampFormat parsed;
  std::string pattern;
  for (std::size_t at = 0; at < format.size();) {
    const std::size_t percent = std::min(format.find('%', at), format.size());
    pattern += RE2::QuoteMeta(std::string(format.substr(at, percent - at)));
    if (percent == format.size()) break;
    at = percent + (format.substr(percent).starts_with("%-") ? 3 : 2);
    const char* field = at <= format.size() ? pattern_of(format[at - 1]) : nullptr;
    if (field == nullptr) {
      return invalid("has the unknown field {}", quote(format.substr(percent, at - percent)));
    }
    // Amazon's agent takes `%S%f` for seconds with their fraction.
    if (format[at - 1] == 'f') pattern += "[.,]?";
    pattern += fmt::format("({})", field);
    parsed.codes_ += format[at - 1];
  }
  if (parsed.codes_.find_first_of("HI") == std::string::npos) return invalid("has no hour");
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxPatternMemory);
  parsed.pattern_ = std::make_shared<const RE2>(pattern, options);
  if (parsed.codes_.size() > kMaxFields || !parsed.pattern_->ok()) return invalid("is too long");
  parsed.is_utc_ = is_utc;
  parsed.is_configured_ = true;
  return parsed;
}

std::optional<std::int64_t> TimestampFormat::find(std::string_view line,
                                                  std::int64_t written_ms) const {
  line = line.substr(0, kSearchedBytes);
  std::array<re2::StringPiece, kMaxFields + 1> groups;
  if (!pattern_->Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, groups.data(),
                       static_cast<int>(codes_.size()) + 1)) {
    return std::nullopt;
  }
  Stamp stamp;
  if (is_utc_) stamp.zone_seconds = 0;
  for (std::size_t index = 0; index < codes_.size(); ++index) {
    const re2::StringPiece& text = groups.at(index + 1);
    if (!text.empty() && !stamp.set(codes_[index], {text.data(), text.size()})) return std::nullopt;
  }
  return unix_seconds(stamp, written_ms / 1000) * 1000 + stamp.millis;
}

}  // namespace rayscope::cloudwatch
