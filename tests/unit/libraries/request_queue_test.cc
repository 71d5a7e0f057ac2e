#include <gmock/gmock.h>

#include "libraries/serve/traffic.h"

namespace rayscope {
namespace {

constexpr std::int64_t kFirstReportMs = 1'000'000;

// The gauges of a deployment with one caller, report by report.
struct ReportedQueue : testing::Test {
  RequestQueue after(const std::vector<double>& queued, const std::vector<double>& sent,
                     const std::vector<double>& ongoing, double slots) {
    const std::array gauges = {gauge("ray_serve_deployment_queued_queries", queued),
                               gauge("ray_serve_num_ongoing_requests_at_replicas", sent),
                               gauge(kOngoingMetric, ongoing)};
    return queue_in({gauges.data(), &gauges[1], &gauges[2]}, slots, gauges[0].changed_ms + 2000);
  }

  static RecordedSeries gauge(std::string_view name, const std::vector<double>& values) {
    RecordedSeries series{.name = std::string(name)};
    for (const double value : values) {
      series.value = value;
      series.changed_ms = kFirstReportMs + std::ssize(series.samples) * kReportIntervalMs;
      series.samples.push_back({series.changed_ms, value});
    }
    return series;
  }
};

TEST_F(ReportedQueue, RequestsOnOfferToFullReplicasAreStillQueued) {
  for (const double slots : {4, 0}) {
    const RequestQueue queue = after({10, 30, 0, 2}, {4, 4, 54, 72}, {4, 4, 4, 0}, slots);
    EXPECT_EQ(queue.length, 70);
    EXPECT_EQ(queue.since_ms, kFirstReportMs);
    EXPECT_EQ(queue.growth, 2);
  }
}

TEST_F(ReportedQueue, RequestsThatReplicasHaveTakenAreNot) {
  EXPECT_EQ(after({0, 0, 0}, {1, 2, 40}, {1, 2, 3}, 0).length, 0) << "the caller reported first";
  EXPECT_EQ(after({30, 30, 0}, {1, 1, 31}, {1, 1, 31}, 1).length, 0) << "the limit was raised";
}

TEST_F(ReportedQueue, IsUnknownIfItsGaugeMissesLongWaitsForFullReplicas) {
  const RecordedSeries queued = gauge("ray_serve_deployment_queued_queries", {0});
  const std::int64_t now_ms = kFirstReportMs + 3 * kReportIntervalMs;
  const RecordedSeries answers{.name = std::string(kLatencyMetric),
                               .samples = {{.time_ms = now_ms, .increase = 40}}};
  const auto length_with = [&](double short_waits, double long_waits) {
    const RecordedSeries waits{
        .name = "ray_serve_request_router_fulfillment_time_ms",
        .bounds = {10'000, 60'000},
        .samples = {{.time_ms = now_ms, .bucket_increases = {short_waits, long_waits, 0}}}};
    return queue_in({&queued, &answers, &waits}, 2, now_ms).length;
  };
  EXPECT_EQ(length_with(300, 300), std::nullopt);
  EXPECT_EQ(length_with(600, 0), 0) << "bursts may drain between two reports";
  EXPECT_EQ(length_with(0, 40), 0) << "they waited for their arguments";
}

}  // namespace
}  // namespace rayscope
