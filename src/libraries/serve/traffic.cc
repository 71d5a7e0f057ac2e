#include "libraries/serve/traffic.h"

#include <algorithm>

namespace rayscope {
namespace {

constexpr std::string_view kErrorMetric = "ray_serve_deployment_error_counter_total";
constexpr std::string_view kOngoingMetric = "ray_serve_replica_processing_queries";
// Longer than the time between two reports, so that each step has one.
constexpr std::int64_t kGrowthStepMs = 13'000;

constexpr std::int64_t kNow = std::numeric_limits<std::int64_t>::max();

// The sum of the live gauges of one name, as far back as their samples go.
struct GaugeSum {
  GaugeSum(const SeriesList& series, std::string_view name) {
    for (const RecordedSeries* one : series) {
      if (one->name != name || !one->live) continue;
      gauges.push_back(one);
      changes.insert(one->changed_ms);
      for (const MetricSample& sample : one->samples) changes.insert(sample.time_ms);
    }
  }

  double at(std::int64_t time_ms) const {
    double sum = 0;
    for (const RecordedSeries* gauge : gauges) sum += value_at(*gauge, time_ms).value_or(0);
    return sum;
  }

  std::int64_t positive_since_ms() const {
    std::int64_t since_ms = 0;
    for (auto change = changes.begin(); change != changes.end() && at(*change) > 0; ++change)
      since_ms = *change;
    return since_ms;
  }

  SeriesList gauges;
  std::set<std::int64_t, std::greater<>> changes;
};

std::string counts_json(const std::map<std::string, double>& counts) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [name, count] : counts) {
    if (count >= 0.5) out.key(name).integer(std::llround(count));
  }
  return out.end_object().take();
}

double recent_share(const MetricSample& sample, std::int64_t now_ms) {
  return sample.share_in(now_ms - kRecentWindowMs, std::max(now_ms, sample.time_ms));
}

struct Requests {
  Distribution latencies;
  double latency_sum = 0;
  std::map<std::string, double> errors;

  double error_count() const {
    double count = 0;
    for (const auto& [type, of_type] : errors) count += of_type;
    return count;
  }
};

// The time that the reports of the last minute cover. That is less if the first request is more
// recent, or if the first look at the series is. Nothing if there has been only that look.
std::optional<double> covered_seconds(const SeriesList& series, std::int64_t now_ms) {
  std::int64_t first_ms = now_ms;
  std::int64_t looked_ms = 0;
  for (const RecordedSeries* one : series) {
    if (one->name != kLatencyMetric) continue;
    first_ms = std::min(first_ms, one->start_ms);
    if (!one->samples.empty() && !one->samples[0].increase)
      looked_ms = std::max(looked_ms, one->samples[0].time_ms);
  }
  const std::int64_t covered_ms =
      std::min({kRecentWindowMs, ((now_ms - first_ms) / kReportIntervalMs + 1) * kReportIntervalMs,
                (now_ms - looked_ms) / kReportIntervalMs * kReportIntervalMs});
  return covered_ms > 0 ? std::optional(static_cast<double>(covered_ms) / 1000) : std::nullopt;
}

}  // namespace

void set_traffic(RowBuilder& row, const SeriesList& series, std::string_view unlabelled_type,
                 std::int64_t now_ms) {
  if (series.empty()) return;
  Requests all;
  Requests recent;
  double ongoing = 0;
  std::int64_t last_answer_ms = 0;
  std::int64_t last_error_ms = 0;
  for (const RecordedSeries* one : series) {
    if (one->name == kOngoingMetric && one->live) ongoing += one->value;
    if (one->name != kLatencyMetric && one->name != kErrorMetric) continue;
    const bool is_of_errors = one->name == kErrorMetric;
    std::int64_t& last_ms = is_of_errors ? last_error_ms : last_answer_ms;
    if (one->value > 0) last_ms = std::max(last_ms, one->changed_ms);
    const std::string type(one->label("exception_type").empty() ? unlabelled_type
                                                                : one->label("exception_type"));
    const auto add = [&](Requests& to, double count, double sum, const std::vector<double>& buckets,
                         double share) {
      if (is_of_errors) to.errors[type] += count * share;
      to.latencies.add(one->bounds, buckets, is_of_errors ? 0 : share);
      to.latency_sum += sum * share;
    };
    add(all, one->value, one->sum, one->buckets, 1);
    for (const MetricSample& sample : one->samples) {
      add(recent, sample.increase.value_or(0), sample.sum_increase, sample.bucket_increases,
          recent_share(sample, now_ms));
    }
  }
  const std::optional<double> seconds = covered_seconds(series, now_ms);
  const Requests& typical = recent.latencies.count() >= 1 ? recent : all;
  const double count = typical.latencies.count();
  row.set("requests", count_value(all.latencies.count()))
      .set("errors", count_value(all.error_count()))
      .set("request_rate", seconds ? real_value(recent.latencies.count() / *seconds) : Value())
      .set("error_percent",
           count > 0 ? real_value(std::min(100.0, typical.error_count() * 100 / count)) : Value())
      .set("p50_ms", real_value(typical.latencies.percentile(50)))
      .set("p95_ms", real_value(typical.latencies.percentile(95)))
      .set("p99_ms", real_value(typical.latencies.percentile(99)))
      .set("ongoing", count_value(ongoing))
      .set("mean_ms", count > 0 ? real_value(typical.latency_sum / count) : Value())
      .set("errors_by_type", counts_json(all.errors))
      .set("recent_errors", seconds ? Value(counts_json(recent.errors)) : Value())
      .time("last_answer_ms", last_answer_ms)
      .time("last_error_ms", last_error_ms);
}

std::string recent_http_statuses(const SeriesList& series, std::int64_t now_ms) {
  std::map<std::string, double> counts;
  for (const RecordedSeries* one : series) {
    if (one->name != "ray_serve_num_http_requests_total") continue;
    for (const MetricSample& sample : one->samples)
      counts[std::string(one->label("status_code"))] +=
          sample.increase.value_or(0) * recent_share(sample, now_ms);
  }
  return counts_json(counts);
}

RequestQueue queue_in(const SeriesList& series, std::int64_t now_ms) {
  const GaugeSum queued(series, kQueuedMetric);
  RequestQueue queue{queued.at(kNow), queued.positive_since_ms()};
  const double before = queued.at(now_ms - kGrowthStepMs);
  const double earlier = queued.at(now_ms - 2 * kGrowthStepMs);
  // A steady queue also rises twice in a row now and then, by a little.
  if (earlier > 0 && before > earlier && queue.length > std::max(before, earlier * 1.1 + 2)) {
    const auto changed_ms = [&](std::int64_t steps) {
      return static_cast<double>(*queued.changes.lower_bound(now_ms - steps * kGrowthStepMs));
    };
    // A caller's count dips while it offers its requests to a replica, so the lesser rise counts.
    queue.growth =
        1000 * std::min((before - earlier) / (changed_ms(1) - changed_ms(2)),
                        (queue.length - before) /
                            (static_cast<double>(*queued.changes.begin()) - changed_ms(1)));
  }
  return queue;
}

std::int64_t busy_since_ms(const SeriesList& series) {
  return GaugeSum(series, kOngoingMetric).positive_since_ms();
}

}  // namespace rayscope
