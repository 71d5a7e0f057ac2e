// From the readings of agents, through the store and its thinning, to a chart.

#include "analysis/metric_chart.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "api/fake_cluster.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/series/metric_thinning.h"
#include "store/series/metric_writer.h"

namespace rayscope {
namespace {

struct RecordedMetrics : FakeCluster {
  static constexpr std::int64_t kHourMs = 3'600'000;

  RecordedMetrics() { add_node('1', began_ms); }

  void poll(std::int64_t after_ms, const std::vector<MetricReading>& readings,
            const std::string& incarnation = "first") {
    const MetricBatch batch{node_id('1'),
                            incarnation,
                            began_ms + after_ms,
                            std::exchange(polled_ms, began_ms + after_ms),
                            readings,
                            [](std::string_view text) { return std::string(text); }};
    ASSERT_TRUE(store->change(
        [&](Connection& connection, TaskWriter&) { write_metrics(connection, batch); }));
  }

  static MetricReading count(double value, const std::string& labels = R"(WorkerId="w")") {
    return {"ray_orders_total", MetricKind::Counter, labels, value};
  }

  MetricLine only_line(MetricQuery query) {
    query.by.emplace();
    const auto chart = metric_chart(state, query, after(1min));
    EXPECT_TRUE(chart && chart->content.lines.size() == 1);
    return chart ? chart->content.lines.at(0) : MetricLine();
  }

  static double sum_of_points(const MetricLine& line) {
    double sum = 0;
    for (const MetricFigures& point : line.points) sum += point.value.value_or(0);
    return sum;
  }

  const std::int64_t began_ms = unix_ms() - 10 * kHourMs;
  std::optional<std::int64_t> polled_ms = began_ms;
};

RC_GTEST_FIXTURE_PROP(RecordedMetrics, NoCountIsLostOrRepeatedByRestartsOrThinning, ()) {
  std::map<int, double> counted;  // by worker, since the agent started
  std::vector<double> in_buckets(3);
  std::map<int, std::vector<double>> buckets;
  int agent = 0;
  double total = 0;
  std::int64_t time_ms = kReportIntervalMs;
  for (int polls = *rc::gen::inRange(1, 40); polls > 0; --polls) {
    if (*rc::gen::inRange(0, 8) == 0) {
      ++agent;
      counted.clear();
      buckets.clear();
    }
    const int worker = *rc::gen::inRange(0, 3);
    const int bucket = *rc::gen::inRange(0, 3);
    const int rise = *rc::gen::inRange(1, 50);
    buckets[worker].resize(3);
    buckets[worker][bucket] += rise;
    in_buckets[bucket] += rise;
    total += rise;
    time_ms += *rc::gen::element<std::int64_t>(2000, 10'000, 600'000);
    poll(time_ms,
         {{"ray_price",
           MetricKind::Histogram,
           fmt::format(R"(WorkerId="{}")", worker),
           counted[worker] += rise,
           counted[worker] * 3,
           {10, 100},
           buckets[worker]}},
         std::to_string(agent));
  }
  RC_ASSERT(store
                ->change([](Connection& connection, TaskWriter&) {
                  thin_metric_samples(connection, unix_ms());
                })
                .has_value());
  Distribution expected;
  expected.add(std::vector<double>{10, 100}, in_buckets);
  for (const std::optional<double> last_ms :
       {std::optional<double>(), std::optional<double>(11 * kHourMs)}) {
    const MetricLine line = only_line({.name = "price", .last_ms = last_ms});
    RC_ASSERT(std::abs(*line.overall.value - total) < 1e-6);
    RC_ASSERT(std::abs(sum_of_points(line) - total) < 1e-6);
    RC_ASSERT(std::abs(*line.overall.p95 - *expected.percentile(95)) < 1e-6);
  }
}

TEST_F(RecordedMetrics, OldSamplesAreMergedAndRecentOnesAreNot) {
  // Steps begin at round times, so how many these samples touch would depend on the clock.
  constexpr std::int64_t kStepMs = 600'000;
  const std::int64_t next_step_ms = kStepMs - began_ms % kStepMs;
  for (int i = 1; i <= 120; ++i) poll(next_step_ms + i * kReportIntervalMs, {count(i)});
  for (int i = 1; i <= 12; ++i)
    poll(10 * kHourMs - 200'000 + i * kReportIntervalMs, {count(120 + i)});
  ASSERT_TRUE(store->change([](Connection& connection, TaskWriter&) {
    thin_metric_samples(connection, unix_ms());
    EXPECT_EQ(connection.number("SELECT count(*) FROM metric_series WHERE value <= 120"), 3);
    EXPECT_EQ(connection.number("SELECT count(*) FROM metric_series WHERE value > 120"), 12);
    EXPECT_EQ(connection.number("SELECT sum(increase) FROM metric_series"), 132);
  }));
}

TEST_F(RecordedMetrics, ACountThatStartsAgainGoesOnFromWhereItWas) {
  poll(10'000, {count(5)});
  poll(20'000, {count(2)});
  EXPECT_EQ(only_line({"orders"}).overall.value, 7);
}

TEST_F(RecordedMetrics, AnOldCountAtTheFirstLookIsNoBurst) {
  polled_ms.reset();
  poll(10 * kHourMs - 100'000, {count(1000)});
  poll(10 * kHourMs - 90'000, {count(1005)});
  EXPECT_EQ(only_line({"orders"}).overall.value, 1005);
  const auto chart = metric_chart(state, {.name = "orders", .last_ms = 300'000}, after(1min));
  EXPECT_EQ(chart->content.lines.at(0).overall.value, 5);
  EXPECT_FALSE(chart->content.lines.at(0).overall.rate);
  EXPECT_THAT(chart->notes.warnings,
              testing::Contains(testing::HasSubstr("before they were first read")));
}

TEST_F(RecordedMetrics, AGaugeKeepsItsValueUntilItsProcessEnds) {
  poll(kHourMs, {{"ray_stock", MetricKind::Gauge, R"(WorkerId="a")", 4},
                 {"ray_stock", MetricKind::Gauge, R"(WorkerId="b")", 2}});
  ASSERT_TRUE(store->change([&](Connection& connection, TaskWriter&) {
    end_metrics_of(connection, "a", began_ms + 5 * kHourMs);
  }));
  const MetricLine line = only_line({"stock"});
  EXPECT_FALSE(line.points.front().value);
  EXPECT_EQ(line.points[line.points.size() / 3].value, 6);
  EXPECT_EQ(line.points[line.points.size() / 3].mean, 3);
  EXPECT_EQ(line.points.back().value, 2);
  EXPECT_EQ(line.overall.value, 2);
}

TEST_F(RecordedMetrics, AFilterTakesALabelsValueAsText) {
  poll(10'000,
       {count(1, R"(city="a.\"b")"), count(2, R"(city="ax\"b")"), count(4, R"(city="A.\"b")")});
  EXPECT_EQ(only_line({"orders", {{"city", "a.\"b"}}}).overall.value, 1);
}

TEST_F(RecordedMetrics, SeriesPastTheCapAreCountedAndTheChartSaysWhatItLeftOut) {
  std::vector<MetricReading> flood;
  for (int i = 0; i < 50'010; ++i) flood.push_back(count(1, fmt::format(R"(user="{}")", i)));
  poll(10 * kHourMs, flood);
  EXPECT_EQ(integer_in((*store->facts())[kRefusedMetricsFact]), 10);
  const auto chart = metric_chart(state, {"orders"}, after(1min));
  EXPECT_THAT(chart->notes.warnings,
              testing::Contains(testing::HasSubstr("Only 50 of its 50,000 series")));
}

}  // namespace
}  // namespace rayscope
