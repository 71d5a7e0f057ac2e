#include "store/series/metric_thinning.h"

#include <SQLiteCpp/VariadicBind.h>

#include "base/counters.h"
#include "store/connection.h"
#include "store/file/store_file.h"
#include "store/series/metric_columns.h"
#include "store/series/metric_reader.h"

namespace rayscope {
namespace {

constexpr std::int64_t kMinuteMs = 60'000;
constexpr int kSamplesPerCall = 20'000;

struct AgeBand {
  std::int64_t age_ms;
  std::int64_t step_ms;
};
constexpr std::array<AgeBand, 3> kAgeBands = {{{30 * kMinuteMs, kMinuteMs},
                                               {6 * 60 * kMinuteMs, 10 * kMinuteMs},
                                               {72 * 60 * kMinuteMs, 60 * kMinuteMs}}};

Counter merged_samples("metric_samples_merged", "Metric samples that were merged as they aged.");

struct Step {
  std::vector<std::int64_t> rowids;
  MetricSample merged;
};

void merge_into(MetricSample& merged, const MetricSample& next) {
  const auto begin_of = [](const MetricSample& sample) {
    return sample.time_ms - std::max(sample.span_ms, kReportIntervalMs);
  };
  merged.span_ms =
      merged.increase ? next.time_ms - std::min(begin_of(merged), begin_of(next)) : next.span_ms;
  merged.time_ms = next.time_ms;
  merged.value = next.value;
  if (!next.increase) return;
  merged.increase = merged.increase.value_or(0) + *next.increase;
  merged.sum_increase += next.sum_increase;
  merged.bucket_increases.resize(next.bucket_increases.size());
  std::ranges::transform(merged.bucket_increases, next.bucket_increases,
                         merged.bucket_increases.begin(), std::plus());
}

void replace_samples(Connection& connection, const Step& step) {
  for (const std::int64_t rowid : std::span(step.rowids).first(step.rowids.size() - 1)) {
    SQLite::Statement& remove = connection.prepared("DELETE FROM metric_series WHERE rowid = ?");
    remove.bind(1, rowid);
    merged_samples.add(remove.exec());
  }
  const MetricSample& merged = step.merged;
  if (step.rowids.size() == 1 || !merged.increase) return;
  SQLite::Statement& change = connection.prepared(
      "UPDATE metric_series SET increase = ?1, span_ms = ?2, "
      "sum_increase = iif(?5 IS NULL, NULL, ?3), bucket_increases = ?5 WHERE rowid = ?4");
  SQLite::bind(change, *merged.increase, merged.span_ms, merged.sum_increase, step.rowids.back());
  bind_value(change, 5, stored_numbers(merged.bucket_increases));
  change.exec();
}

}  // namespace

void thin_metric_samples(Connection& connection, std::int64_t now_ms) {
  Facts facts = read_facts(connection);
  for (const auto& [age_ms, step_ms] : kAgeBands) {
    const std::string mark = fmt::format("metrics_thinned_to_{}s", step_ms / 1000);
    const std::int64_t done_before = integer_in(facts[mark]).value_or(0);
    const std::int64_t before_ms = (now_ms - age_ms) / step_ms * step_ms;
    std::int64_t done = done_before;
    std::map<std::pair<std::int64_t, std::int64_t>, Step> steps;  // by series and time
    SQLite::Statement& rows = connection.prepared(fmt::format(
        "SELECT {}, rowid AS id, metric FROM metric_series WHERE rowid > ? ORDER BY rowid LIMIT {}",
        kSampleColumns, kSamplesPerCall));
    rows.bind(1, done);
    while (rows.executeStep()) {
      const MetricSample sample = sample_in(rows);
      if (sample.time_ms >= before_ms) break;
      Step& step = steps[{rows.getColumn("metric").getInt64(), sample.time_ms / step_ms}];
      step.rowids.push_back(done = rows.getColumn("id").getInt64());
      merge_into(step.merged, sample);
    }
    rows.reset();
    for (const auto& [key, step] : steps) replace_samples(connection, step);
    add_to_fact(connection, mark, done - done_before);
  }
}

}  // namespace rayscope
