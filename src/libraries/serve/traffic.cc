#include "libraries/serve/traffic.h"

#include <algorithm>

namespace rayscope {
namespace {

constexpr std::string_view kErrorMetric = "ray_serve_deployment_error_counter_total";
constexpr std::string_view kQueuedMetric = "ray_serve_deployment_queued_queries";
constexpr std::string_view kSentMetric = "ray_serve_num_ongoing_requests_at_replicas";
constexpr std::string_view kWaitMetric = "ray_serve_request_router_fulfillment_time_ms";
// The gauges of one report are dated at most this far apart.
constexpr std::int64_t kOneReportMs = 500;
// Longer than the time between two reports, so that each step has one.
constexpr std::int64_t kGrowthStepMs = 13'000;

using Times = std::set<std::int64_t, std::greater<>>;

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

  SeriesList gauges;
  Times changes;
};

std::int64_t positive_since_ms(const auto& figure) {
  std::int64_t since_ms = 0;
  for (const std::int64_t change_ms : figure.changes) {
    if (figure.at(change_ms + kOneReportMs) <= 0) break;
    since_ms = change_ms;
  }
  return since_ms;
}

// When a replica has room, a caller may offer it much of its queue at once, and counts all of that
// as sent until it is refused. So what was sent beyond the replicas' slots is still waiting.
struct QueueLength {
  QueueLength(const SeriesList& series, double known_slots)
      : queued(series, kQueuedMetric),
        sent(series, kSentMetric),
        slots(known_slots),
        changes(queued.changes) {
    changes.insert(sent.changes.begin(), sent.changes.end());
    // Replicas with a queue are full, so the most that they have had at once is a bound too.
    const GaugeSum ongoing(series, kOngoingMetric);
    for (const std::int64_t change_ms : ongoing.changes)
      slots = std::max(slots, ongoing.at(change_ms));
  }

  double at(std::int64_t time_ms) const {
    const bool has_had_a_queue = queued.at(time_ms) > 0 || queued.at(time_ms - kGrowthStepMs) > 0;
    return queued.at(time_ms) +
           (has_had_a_queue && slots > 0 ? std::max(0.0, sent.at(time_ms) - slots) : 0);
  }

  GaugeSum queued;
  GaugeSum sent;
  double slots;
  Times changes;
};

// Threads that race for a handle's first call each make a router, and the idle ones keep setting
// the handle's gauges to 0. Their histogram of waits adds up, so it still shows the queue.
bool misses_a_queue(const GaugeSum& queued, const SeriesList& series, std::int64_t now_ms) {
  if (queued.changes.empty() || *queued.changes.begin() > now_ms - 2 * kGrowthStepMs ||
      queued.at(now_ms) > 0)
    return false;
  Distribution waits;  // one for each offer to a replica
  double answers = 0;
  for (const RecordedSeries* one : series) {
    for (const MetricSample& sample : one->samples) {
      if (sample.time_ms <= now_ms - kGrowthStepMs) continue;
      if (one->name == kWaitMetric) waits.add(one->bounds, sample.bucket_increases);
      if (one->name == kLatencyMetric) answers += sample.increase.value_or(0);
    }
  }
  // A wait for an argument counts too, but only full replicas make offers outnumber answers.
  return waits.percentile(95) > static_cast<double>(kReportIntervalMs) && answers > 0 &&
         waits.count() > 2 * answers;
}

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

RequestQueue queue_in(const SeriesList& series, double slots, std::int64_t now_ms) {
  const QueueLength queued(series, slots);
  if (queued.changes.empty()) return {};
  const std::int64_t latest_ms = *queued.changes.begin();
  if (misses_a_queue(queued.queued, series, now_ms)) return {.length = std::nullopt};
  const double length = queued.at(std::max(now_ms, latest_ms));
  RequestQueue queue{length};
  if (length > 0) queue.since_ms = positive_since_ms(queued);
  const double before = queued.at(now_ms - kGrowthStepMs);
  const double earlier = queued.at(now_ms - 2 * kGrowthStepMs);
  // A steady queue also rises twice in a row now and then, by a little.
  if (earlier > 0 && before > earlier && length > std::max(before, earlier * 1.1 + 2)) {
    const std::int64_t earlier_ms = *queued.changes.lower_bound(now_ms - 2 * kGrowthStepMs);
    queue.growth = 1000 * (length - earlier) / static_cast<double>(latest_ms - earlier_ms);
  }
  return queue;
}

std::int64_t busy_since_ms(const SeriesList& series) {
  return positive_since_ms(GaugeSum(series, kOngoingMetric));
}

}  // namespace rayscope
