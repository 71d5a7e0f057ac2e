#include "metrics/registry.h"

#include <gmock/gmock.h>

#include <cmath>

#include "base/text.h"
#include "metrics/prometheus_text.h"

namespace rayscope {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr MetricInfo kGauge{.name = "depth"};
constexpr MetricInfo kCounter{.name = "hits", .kind = MetricKind::Counter};
constexpr MetricInfo kHistogram{.name = "wait", .kind = MetricKind::Histogram};

class Metrics {
 public:
  explicit Metrics(MetricsPolicy policy = {}) : registry(std::move(policy)) {}

  void put(const MetricInfo& info, const LabelViews& labels, double value,
           const std::vector<double>& bounds = {}, const std::vector<double>& buckets = {}) {
    const Status taken = registry.record(now, [&](MetricSink& sink) -> Status {
      sink.begin(info);
      sink.add({hash_of(labels), [&] { return labels; }, value, bounds, buckets});
      return {};
    });
    EXPECT_TRUE(taken.has_value());
  }

  void wait(Clock::duration time) {
    now += time;
    registry.expire(now, 10s);
  }

  std::string text() const {
    std::string all;
    const Status written = registry.scrape([&](std::string_view piece) -> Status {
      all += piece;
      return {};
    });
    EXPECT_TRUE(written.has_value());
    return all;
  }

  Registry registry;
  Clock::time_point now;
};

TEST(Registry, AHistogramKeepsItsExactSumWhateverTheCount) {
  Metrics metrics;
  metrics.put(kHistogram, {}, 200, {1, 100}, {0, 100, 0});
  metrics.put(kHistogram, {}, 1e12, {1, 100}, {1e12, 0, 0});
  EXPECT_THAT(metrics.text(), HasSubstr("ray_wait_bucket{le=\"1.0\"} 1e+12\n"
                                        "ray_wait_bucket{le=\"100.0\"} 1000000000100\n"
                                        "ray_wait_bucket{le=\"+Inf\"} 1000000000100\n"
                                        "ray_wait_count 1000000000100\n"
                                        "ray_wait_sum 1000000000200\n"));
}

TEST(Registry, RepeatedAndInfiniteBoundsMakeNoSecondBucket) {
  Metrics metrics;
  metrics.put(kHistogram, {{"le", "x"}}, 1, {1, 1, INFINITY}, {1, 0, 2, 0});
  EXPECT_THAT(metrics.text(), HasSubstr("histogram\n"
                                        "ray_wait_bucket{exported_le=\"x\",le=\"1.0\"} 1\n"
                                        "ray_wait_bucket{exported_le=\"x\",le=\"+Inf\"} 3\n"));
}

TEST(Registry, InvalidPointsLeaveTheirSeriesAlone) {
  Metrics metrics;
  metrics.put(kCounter, {}, 2);
  metrics.put(kHistogram, {}, 1, {5}, {1, 0});
  const std::string before = metrics.text();
  metrics.put(kCounter, {}, -1);
  metrics.put(kCounter, {}, NAN);
  metrics.put(kCounter, {{"huge", std::string(10'000, 'x')}}, 1);
  metrics.put(kHistogram, {}, 1, {5}, {1});
  metrics.put(kHistogram, {}, 1, {6}, {1, 0});
  metrics.put(kHistogram, {{"a", "b"}}, 1, {2, 1}, {1, 0, 0});
  EXPECT_EQ(metrics.text(), before);
}

TEST(Registry, CumulativeTotalsAreNotAddedUpAndSurviveARestart) {
  Metrics metrics;
  MetricInfo total = kCounter;
  total.cumulative = true;
  for (const double value : {5, 5, 7, 1}) metrics.put(total, {}, value);
  total.kind = MetricKind::Sum;
  for (const double value : {5, 5, 3}) metrics.put(total, {}, value);
  EXPECT_THAT(metrics.text(), HasSubstr("ray_hits_total 8\n"));
  EXPECT_THAT(metrics.text(), HasSubstr("gauge\nray_hits 3\n"));
}

TEST(Registry, OneSeriesHoweverItsLabelsAreSent) {
  Metrics metrics;
  metrics.put(kGauge, {{"b", "2"}, {"a", "1"}}, 1);
  metrics.put(kGauge, {{"a", "1"}, {"b", "2"}, {"c", ""}}, 2);
  metrics.put(kGauge, {{"b", "2"}, {"a", "1"}}, 3);
  EXPECT_THAT(metrics.text(), HasSubstr("gauge\nray_depth{a=\"1\",b=\"2\"} 3\n#"));
}

TEST(Registry, ALaterTypeUnderATakenNameGetsASuffix) {
  Metrics metrics;
  metrics.put(kHistogram, {}, 1, {5}, {1, 0});
  metrics.put({.name = "wait"}, {}, 2);
  metrics.put({.name = "wait_count"}, {}, 3);
  metrics.put({.name = "hits_total"}, {}, 4);
  metrics.put(kCounter, {}, 5);
  for (const char* line : {"\nray_wait_count 1\n", "\nray_wait_gauge 2\n", "\nray_hits_total 4\n",
                           "\nray_wait_count_gauge 3\n", "\nray_hits_total_counter_total 5\n"}) {
    EXPECT_THAT(metrics.text(), HasSubstr(line));
  }
}

TEST(Registry, AGaugeLastsAsLongAsItsProcess) {
  Metrics metrics;
  metrics.put(kGauge, {{"WorkerId", "a"}}, 7);
  for (int report = 0; report < 100; ++report) {
    metrics.wait(10s);
    metrics.put(kCounter, {{"WorkerId", "a"}}, 1);
  }
  EXPECT_THAT(metrics.text(), HasSubstr("ray_depth{WorkerId=\"a\"} 7"));
  metrics.wait(31s);
  EXPECT_THAT(metrics.text(), Not(HasSubstr("ray_depth{")));
  EXPECT_THAT(metrics.text(), HasSubstr("ray_hits_total{WorkerId=\"a\"} 100"));
  metrics.put(kCounter, {{"WorkerId", "a"}}, 1);
  EXPECT_THAT(metrics.text(), HasSubstr("ray_depth{WorkerId=\"a\"} 7"));
  metrics.wait(121s);
  EXPECT_EQ(metrics.text(), Metrics().text());
}

TEST(Registry, ASummedCounterKeepsWhatADeadWorkerAdded) {
  Metrics metrics;
  constexpr MetricInfo kRetries{.name = "task_retry_submissions", .kind = MetricKind::Counter};
  constexpr MetricInfo kTasks{.name = "tasks"};
  for (const char* worker : {"a", "b"}) {
    metrics.put(kRetries, {{"WorkerId", worker}}, 2);
    metrics.put(kTasks, {{"WorkerId", worker}}, 1);
  }
  EXPECT_THAT(metrics.text(), HasSubstr("\nray_tasks 2\n"));
  metrics.wait(121s);
  metrics.put(kRetries, {{"WorkerId", "c"}}, 1);
  EXPECT_THAT(metrics.text(), HasSubstr("\nray_task_retry_submissions_total 5\n"));
  EXPECT_THAT(metrics.text(), Not(HasSubstr("ray_tasks")));
  EXPECT_THAT(metrics.text(), HasSubstr("\nrayscope_metric_series 1\n"));
}

TEST(Registry, EmptyTaskStatesDoNotPileUp) {
  Metrics metrics;
  metrics.put({.name = "tasks"}, {{"WorkerId", "a"}, {"State", "RUNNING"}}, 0);
  metrics.put({.name = "tasks"}, {{"WorkerId", "a"}, {"State", "FINISHED"}}, 9);
  metrics.now += 25s;
  metrics.put(kGauge, {{"WorkerId", "a"}}, 0);
  metrics.wait(10s);
  EXPECT_THAT(metrics.text(), HasSubstr("gauge\nray_tasks{State=\"FINISHED\"} 9\n#"));
}

TEST(Registry, CardinalityLevelsAreRays) {
  const auto tasks_at = [](MetricsPolicy::Cardinality level) {
    Metrics metrics({.cardinality = level});
    metrics.put({.name = "tasks"}, {{"WorkerId", "a"}, {"Name", "f"}}, 1);
    metrics.put({.name = "tasks"}, {{"WorkerId", "a"}, {"Name", "g"}}, 2);
    return metrics.text();
  };
  using enum MetricsPolicy::Cardinality;
  EXPECT_THAT(tasks_at(Legacy), HasSubstr("ray_tasks{Name=\"g\",WorkerId=\"a\"} 2"));
  EXPECT_THAT(tasks_at(Recommended), HasSubstr("ray_tasks{Name=\"g\"} 2"));
  EXPECT_THAT(tasks_at(Low), HasSubstr("ray_tasks 3"));
}

TEST(Registry, TheCapStopsAndNamesOnlyTheRunaway) {
  Metrics metrics({.max_series = 100});
  for (int user = 0; user < 1000; ++user) metrics.put(kGauge, {{"user", std::to_string(user)}}, 1);
  metrics.put(kCounter, {}, 1);
  metrics.put(kGauge, {{"user", "0"}}, 2);
  const std::string text = metrics.text();
  EXPECT_THAT(text, HasSubstr("\nray_hits_total 1\n"));
  EXPECT_THAT(text, HasSubstr("\nray_depth{user=\"0\"} 2\n"));
  EXPECT_THAT(text, HasSubstr("\nrayscope_metric_series 51\n"));
  EXPECT_THAT(text, testing::EndsWith("counter\nrayscope_metric_points_over_cap_total{"
                                      "family=\"ray_depth\"} 950\n"));
}

TEST(Registry, DeniedReportsStillShowThatAProcessLives) {
  Metrics metrics({.allow = *NamePattern::compile("ray_(depth|hits.*)"),
                   .deny = *NamePattern::compile(".*_total")});
  metrics.put(kGauge, {{"WorkerId", "a"}}, 1);
  metrics.put({.name = "depth_two"}, {}, 1);
  metrics.now += 200s;
  metrics.put(kCounter, {{"WorkerId", "a"}}, 1);
  metrics.wait(1s);
  EXPECT_THAT(metrics.text(), testing::StartsWith("# TYPE ray_depth gauge\n"
                                                  "ray_depth{WorkerId=\"a\"} 1\n# HELP rayscope_"));
}

TEST(Registry, ChangesDuringAScrapeNeitherRepeatNorSkipALastingSeries) {
  Metrics metrics;
  const std::string padding(100, 'x');
  for (int i = 0; i < 10'000; ++i) {
    const std::string key = std::to_string(i) + padding;
    metrics.put(kGauge, {{"Key", key}, {"WorkerId", i % 2 == 0 ? "stays" : "dies"}}, 1);
  }
  std::vector<std::string> lasting;
  int pieces = 0;
  const Status scraped = metrics.registry.scrape([&](std::string_view piece) -> Status {
    for (const auto line : split(piece, '\n')) {
      if (line.ends_with("\"stays\"} 1")) lasting.emplace_back(line);
    }
    ++pieces;
    metrics.now += 200s;
    metrics.put(kCounter, {{"WorkerId", "stays"}}, 1);
    metrics.wait(0s);
    return {};
  });
  EXPECT_TRUE(scraped.has_value());
  EXPECT_GT(pieces, 2);
  EXPECT_EQ(lasting.size(), 5000);
  EXPECT_EQ(std::ranges::adjacent_find(lasting), lasting.end());
}

TEST(PrometheusText, SpellsNamesLabelsAndBoundsAsRayDoes) {
  EXPECT_EQ(family_name({.name = "My.odd__Name"}), "ray_my_odd_name");
  EXPECT_EQ(family_name({.name = "a/B__c", .origin = MetricOrigin::OpenCensus}), "ray_a_B__c");
  EXPECT_EQ(label_text({{"9x", "q\"\\\n\xff"}, {"a.b", "1"}, {"a_b", "2"}}, MetricKind::Gauge),
            "_x=\"q\\\"\\\\\\n\xef\xbf\xbd\",a_b=\"1;2\"");
  EXPECT_EQ(bound_text(100000), "100000.0");
  EXPECT_EQ(bound_text(1048576), "1048576.0");
  EXPECT_EQ(bound_text(0.00001), "1e-05");
  EXPECT_EQ(bound_text(-0.5), "-0.5");
}

}  // namespace
}  // namespace rayscope
