#include "cloudwatch/logs/event_times.h"

#include <gmock/gmock.h>

#include "base/units.h"
#include "cloudwatch/logs/batch.h"

namespace rayscope::cloudwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::int64_t at(const std::string& time) {
  return parse_time_ms(time, 0).value_or(-1);
}

const std::int64_t kNoon = at("2026-01-01 12:00:00Z");

// In seconds from noon.
std::vector<std::int64_t> times_of(std::string_view bytes, const WriteTimes& written,
                                   bool goes_on = false) {
  auto events = split_events(bytes, true, nullptr);
  date_events(events, 0, goes_on, written, TimestampFormat::common(true));
  std::vector<std::int64_t> times;
  for (const LogEvent& event : events) times.push_back((event.time_ms - kNoon) / 1000);
  return times;
}

TEST(CloudWatchTimes, RaysFormatsNeedNoSetting) {
  const auto common = TimestampFormat::common(true);
  for (const char* line :
       {"[2026-01-01 12:00:00,250 I 7 7] (raylet) main.cc:1: up", "2026-01-01 12:00:00,250\tINFO a",
        "INFO 2026-01-01 12:00:00,250 controller 7 -- up", "\x1b[32m2026-01-01 12:00:00.250123 up",
        R"({"asctime": "2026-01-01 12:00:00,250", "message": "\xff"})",
        R"({"levelname":"I","asctime":"2026-01-01 12:00:00,250"})", "2026-01-01T13:30:00.25+01:30",
        "2026-01-01T07:00:00.25-0500"}) {
    EXPECT_EQ(common.find(line, kNoon), kNoon + 250) << line;
  }
  EXPECT_EQ(common.find("due at 2026-01-01 12:00:00", kNoon), std::nullopt);
  EXPECT_EQ(common.find("2026-13-01 12:00:00", kNoon), std::nullopt);
  EXPECT_EQ(TimestampFormat::common(false).find("2026-07-01 12:00:07", kNoon),
            at("2026-07-01 12:00:07"));
}

TEST(CloudWatchTimes, AConfiguredFormatFillsInWhatIsMissing) {
  const auto find = [](const char* format, const char* line) {
    return TimestampFormat::parse(format, true)->find(line, kNoon);
  };
  EXPECT_EQ(find("%d/%b/%Y:%H:%M:%S %z", "a - [01/Jan/2026:13:00:00 +0100] GET"), kNoon);
  EXPECT_EQ(find("%b %-d %H:%M:%S", "Dec 31 23:00:00 host"), at("2025-12-31 23:00:00Z"));
  EXPECT_EQ(find("%-I:%M:%S%f %p", "11:00:00.5 PM"), at("2025-12-31 23:00:00Z") + 500);
  EXPECT_EQ(find("I%m%d %H:%M:%S.%f", "I0101 12:00:00.007000 1 a.cc"), kNoon + 7);
  EXPECT_THAT(TimestampFormat::parse("%H %q", true).error().message, HasSubstr("'%q'"));
  EXPECT_FALSE(TimestampFormat::parse("%H %", true));
}

TEST(CloudWatchTimes, LinesWithoutATimeKeepTheirPlace) {
  const std::string_view text = "a\n2026-01-01 12:00:01 b\nc\n2026-01-01 12:00:03 d\ne\n";
  WriteTimes written(kNoon);
  written.note(std::ssize(text), kNoon + 5000);
  EXPECT_THAT(times_of(text, written), ElementsAre(1, 1, 3, 3, 5));
  EXPECT_THAT(times_of(text, written, true), ElementsAre(1, 1, 3));
}

TEST(CloudWatchTimes, ATimestampFarFromTheWriteTimeIsIgnored) {
  const std::string_view text = "2026-01-01 11:00:00,1.5\n2026-01-01 13:00:00,2.5\n";
  WriteTimes written(kNoon);
  written.note(std::ssize(text), kNoon + 5000);
  EXPECT_THAT(times_of(text, written), ElementsAre(5, 5));
}

TEST(CloudWatchTimes, AfterADayLongOutageTimesAreWithinAQuarterOfAnHour) {
  WriteTimes written(kNoon);
  constexpr std::int64_t kLooks = 2880;
  for (std::int64_t look = 1; look <= kLooks; ++look) written.note(look, kNoon + look * 30'000);
  for (std::int64_t offset = 0; offset < kLooks; ++offset) {
    const std::int64_t late_ms = written.of(offset).by_ms - (kNoon + (offset + 1) * 30'000);
    ASSERT_TRUE(late_ms >= 0 && late_ms <= 900'000) << offset << " " << late_ms;
  }
}

TEST(CloudWatchTimes, ABatchSpansLessThanADay) {
  LogBatch batch;
  EXPECT_TRUE(batch.add("a", kNoon));
  EXPECT_TRUE(batch.add("b", kNoon - to_ms(13h)));
  EXPECT_FALSE(batch.add("c", kNoon + to_ms(13h)));
}

}  // namespace
}  // namespace rayscope::cloudwatch
