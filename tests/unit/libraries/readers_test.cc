#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "libraries/log_zone.h"
#include "libraries/session_files.h"
#include "libraries/train/python_repr.h"
#include "model/metric_text.h"

namespace rayscope {
namespace {

TEST(PythonRepr, ReadsTheMetricsOfAReport) {
  EXPECT_EQ(
      to_json(parse_dict_repr(
          R"({'loss': np.float32(0.5), 'acc': tensor(2, device='cuda:0'), "it's": 'a, b: }', )"
          R"('nested': {'ok': True, 'none': None}, 'bad': nan, 'list': [1, 2]}, validation=False))")),
      R"({"loss":0.5,"acc":2,"it's":"a, b: }","nested":{"ok":true,"none":null},"bad":"nan","list":"[1, 2]"})");
}

TEST(MetricText, TakesLibrariesAndUsersSeriesAndLeavesRaysOwn) {
  std::vector<MetricReading> readings;
  MetricTextReader reader([&](MetricReading reading) { readings.push_back(std::move(reading)); });
  for (const char* line :
       {"# TYPE ray_tasks gauge", R"(ray_tasks{Component="core_worker"} 3)",
        "# TYPE ray_price histogram", R"(ray_price_bucket{Component="core_worker",le="10.0"} 2.0)",
        R"(ray_price_bucket{Component="core_worker",le="+Inf"} 5.0)",
        R"(ray_price_count{Component="core_worker"} 5.0)",
        R"(ray_price_sum{Component="core_worker"} 70.0)", "# TYPE ray_stock gauge",
        R"(ray_stock{Component="core_worker"} NaN)"})
    reader.read_line(line);
  reader.finish();
  ASSERT_EQ(readings.size(), 1);
  EXPECT_EQ(std::tuple(readings[0].name, readings[0].value, readings[0].sum),
            std::tuple("ray_price", 5, 70));
  EXPECT_THAT(readings[0].buckets, testing::ElementsAre(2, 3));
}

constexpr std::int64_t kHalfPastEightUtcMs = 1'769'848'200'000;  // on 2026-01-31

TEST(LogZone, IsFoundFromTheLastEntryOfEachKindOfLog) {
  for (const char* lines :
       {"2026-01-31 14:15:00,552\tERROR a.py:1 -- failed\nValueError: 2026-01-31 09:30:00,1\n",
        "INFO 2026-01-30 01:00:00,1 controller 2 -- a\nINFO 2026-01-31 14:15:00,1 controller 2 -- "
        "b\n",
        R"({"levelname": "INFO", "asctime": "2026-01-31 14:15:00,164", "message": "a"})"}) {
    const LogZone zone = LogZone().matched_to_log(lines, kHalfPastEightUtcMs + 700);
    EXPECT_EQ(zone.to_unix_ms("2026-01-31 14:15:07"), kHalfPastEightUtcMs + 7000) << lines;
  }
}

TEST(LogZone, IsTheSessionsWhereAFileTellsNothing) {
  const LogZone zone =
      LogZone().matched_to_session("session_2026-01-30_22-29-57_123456_7", kHalfPastEightUtcMs);
  // No time at all, and one that is seven minutes off any zone.
  for (const std::int64_t modified_ms : {std::int64_t{0}, kHalfPastEightUtcMs + 420'000}) {
    EXPECT_EQ(zone.matched_to_log("2026-01-31 14:15:00,552\tINFO\n", modified_ms)
                  .to_unix_ms("2026-01-30 22:30:00"),
              kHalfPastEightUtcMs);
  }
}

struct OneGrowingFile : SessionFiles {
  Result<std::vector<SessionFile>> list(SessionFolder folder, std::string_view) override {
    return std::vector<SessionFile>{{folder, "a.log", std::ssize(text)}};
  }
  Result<std::string> read(const SessionFile&, std::int64_t offset, std::int64_t count) override {
    return text.substr(offset, count);
  }
  Result<std::int64_t> measure(const SessionFile&) override { return std::ssize(text); }
  std::map<std::string, std::int64_t> working_folders() override { return {}; }

  std::string text;
};

RC_GTEST_PROP(FileTails, GivesEachLineOnceAndWholeHoweverItIsWritten, ()) {
  OneGrowingFile file;
  FileTails tails;
  std::string taken;
  for (int writes = *rc::gen::inRange(1, 20); writes > 0; --writes) {
    file.text += *rc::gen::container<std::string>(rc::gen::element('a', 'b', '\n'));
    RC_ASSERT(tails
                  .read_new(file, {SessionFolder::DataLogs, "*", 1 << 20},
                            [&](const SessionFile&, std::string_view lines) {
                              RC_ASSERT(lines.ends_with('\n'));
                              taken += lines;
                            })
                  .has_value());
  }
  RC_ASSERT(taken == file.text.substr(0, file.text.rfind('\n') + 1));
}

}  // namespace
}  // namespace rayscope
