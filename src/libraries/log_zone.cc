#include "libraries/log_zone.h"

#include <re2/re2.h>

#include <cmath>

#include "base/format.h"
#include "base/units.h"

namespace rayscope {
namespace {

constexpr std::int64_t kStepBetweenZonesMs = 15 * 60'000;
constexpr std::int64_t kSpanOfZonesMs = 26 * 60 * 60'000;
constexpr std::int64_t kSameMomentMs = 3 * 60'000;

}  // namespace

std::int64_t LogZone::to_unix_ms(std::string_view local_time) const {
  const auto in_ours = parse_time_ms(local_time, 0);
  return in_ours ? *in_ours - ahead_of_ours_ms_ : 0;
}

LogZone LogZone::matched_to_log(std::string_view lines, std::int64_t modified_ms) const {
  static const RE2 kEntry(R"(^(?:[A-Z]+ |\{.*?"asctime": ")?(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),)");
  while (!lines.empty()) {
    const std::size_t begin = lines.rfind('\n') + 1;
    if (std::string time; RE2::PartialMatch(std::string(lines.substr(begin)), kEntry, &time))
      return matched_to(time, modified_ms);
    lines = lines.substr(0, begin > 0 ? begin - 1 : 0);
  }
  return *this;
}

LogZone LogZone::matched_to_session(std::string_view session_name, std::int64_t start_ms) const {
  static const RE2 kName(R"(^session_(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d))");
  std::string date;
  std::string hour;
  std::string minute;
  RE2::PartialMatch(std::string(session_name), kName, &date, &hour, &minute);
  return matched_to(fmt::format("{} {}:{}", date, hour, minute), start_ms);
}

LogZone LogZone::matched_to(std::string_view local_time, std::int64_t time_ms) const {
  const auto in_ours = parse_time_ms(local_time, 0);
  if (!in_ours) return *this;
  const std::int64_t ahead_ms = *in_ours - time_ms;
  LogZone matched;
  matched.ahead_of_ours_ms_ =
      std::llround(static_cast<double>(ahead_ms) / kStepBetweenZonesMs) * kStepBetweenZonesMs;
  const bool is_a_zone = std::abs(matched.ahead_of_ours_ms_) <= kSpanOfZonesMs &&
                         std::abs(ahead_ms - matched.ahead_of_ours_ms_) <= kSameMomentMs;
  return is_a_zone ? matched : *this;
}

}  // namespace rayscope
