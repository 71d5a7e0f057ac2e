#include "store/series/metric_reader.h"

#include <SQLiteCpp/VariadicBind.h>

#include "store/connection.h"
#include "store/query/reader.h"
#include "store/series/metric_columns.h"

namespace rayscope {
namespace {

constexpr std::string_view kSelectSeries =
    "SELECT seq, name, type, labels, node_id, worker_id, live, value, sum, bounds, buckets, "
    "start_time_ms, changed_ms, reported_ms FROM metric_rows";
// The pace of a gauge that changes seldom is taken from this many samples, however old.
constexpr std::size_t kSamplesForAPace = 6;
constexpr std::int64_t kPaceKeptMs = 30 * 60'000;

RecordedSeries series_in(const SQLite::Statement& row) {
  RecordedSeries series{.name = row.getColumn(1).getString(),
                        .kind = kind_named(row.getColumn(2).getText()),
                        .node_id = row.getColumn(4).getString(),
                        .worker_id = row.getColumn(5).getString(),
                        .live = row.getColumn(6).getInt() != 0,
                        .value = row.getColumn(7).getDouble(),
                        .sum = row.getColumn(8).getDouble(),
                        .bounds = numbers_in(row.getColumn(9).getText()),
                        .buckets = numbers_in(row.getColumn(10).getText()),
                        .start_ms = row.getColumn(11).getInt64(),
                        .changed_ms = row.getColumn(12).getInt64(),
                        .reported_ms = row.getColumn(13).getInt64()};
  if (const Result<Json> labels = parse_json(row.getColumn(3).getText())) {
    for (const auto& label : members(*labels)) series.labels[label.key()] = text_of(label.value());
  }
  return series;
}

std::vector<MetricSample> latest_samples(Connection& connection, std::int64_t seq,
                                         std::int64_t from_ms, std::size_t at_least) {
  SQLite::Statement& rows = connection.prepared(fmt::format(
      "SELECT {} FROM metric_series WHERE metric = ? ORDER BY time_ms DESC", kSampleColumns));
  rows.bind(1, seq);
  std::vector<MetricSample> samples;
  while ((samples.size() < at_least || samples.back().time_ms > from_ms) && rows.executeStep())
    samples.push_back(sample_in(rows));
  rows.reset();
  std::ranges::reverse(samples);
  return samples;
}

}  // namespace

MetricSample sample_in(const SQLite::Statement& row) {
  return {row.getColumn(0).getInt64(),   number_in(read_value(row, 1)),
          number_in(read_value(row, 2)), row.getColumn(3).getInt64(),
          row.getColumn(4).getDouble(),  numbers_in(row.getColumn(5).getText())};
}

std::vector<RecordedSeries> series_of_subject(Reader& reader, Library library,
                                              const std::string& subject, std::int64_t now_ms) {
  Connection& connection = reader.connection();
  SQLite::Statement& rows =
      connection.prepared(fmt::format("{} WHERE library = ? AND subject = ?", kSelectSeries));
  SQLite::bind(rows, std::string(name_of(library)), subject);
  const std::int64_t from_ms = now_ms - kRecentWindowMs;
  std::vector<RecordedSeries> all;
  while (rows.executeStep()) {
    RecordedSeries& series = all.emplace_back(series_in(rows));
    const bool is_gauge = series.kind == MetricKind::Gauge;
    if (is_gauge ? series.live && series.changed_ms > now_ms - kPaceKeptMs
                 : series.changed_ms > from_ms)
      series.samples = latest_samples(connection, rows.getColumn(0).getInt64(), from_ms,
                                      is_gauge ? kSamplesForAPace : 1);
  }
  return all;
}

void scan_series(Reader& reader, const Selection& selection, std::int64_t limit,
                 std::int64_t from_ms, const std::function<void(const RecordedSeries&)>& visit) {
  Connection& connection = reader.connection();
  for (const std::int64_t seq : reader.order({selection}, limit)) {
    SQLite::Statement& row = connection.prepared(fmt::format("{} WHERE seq = ?", kSelectSeries));
    row.bind(1, seq);
    if (!row.executeStep()) continue;
    RecordedSeries series = series_in(row);
    row.reset();
    series.samples = latest_samples(connection, seq, from_ms, 1);
    visit(series);
  }
}

}  // namespace rayscope
