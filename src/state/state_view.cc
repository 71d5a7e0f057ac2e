#include "state/state_view.h"

#include "store/query/reader.h"
#include "store/series/metric_reader.h"

namespace rayscope {
namespace {

Record::Columns shared_columns(const Selection& selection, const StateView::ColumnNames& names) {
  return std::make_shared<const std::vector<const Column*>>(columns_named(*selection.spec, names));
}

}  // namespace

std::int64_t StateView::now_ms() const {
  return reader_.view_time().now_ms;
}

std::int64_t StateView::count(const Selection& selection) {
  return reader_.count(selection).stored;
}

Records StateView::oldest(const Selection& selection, const ColumnNames& columns,
                          std::size_t limit) {
  return records(reader_, selection, columns, limit);
}

Records StateView::newest(const Selection& selection, const ColumnNames& columns,
                          std::size_t limit) {
  return latest_records(reader_, selection, columns, limit);
}

void StateView::scan(const Selection& selection, const ColumnNames& columns,
                     const std::function<bool(const Record&)>& visit) {
  const Record::Columns read = shared_columns(selection, columns);
  reader_.scan(selection, *read, [&](Row& row) { return visit({read, std::move(row)}); });
}

Records StateView::most_frequent(const Selection& selection, const ColumnNames& by,
                                 std::int64_t limit) {
  const Record::Columns read = shared_columns(selection, by);
  Records keys;
  for (Group& group : reader_.group(selection, *read, nullptr, limit))
    keys.emplace_back(read, std::move(group.key));
  return keys;
}

std::vector<StateView::GroupSample> StateView::sample_groups(const Selection& selection,
                                                             const ColumnNames& by,
                                                             const ColumnNames& columns,
                                                             std::size_t max_rows,
                                                             std::size_t max_groups) {
  const std::vector<Sample> groups =
      reader_.sample_groups(selection, columns_named(*selection.spec, by), max_rows, max_groups);
  std::vector<std::int64_t> positions;
  for (const Sample& group : groups) positions.push_back(group.first_seq);
  std::vector<GroupSample> samples;
  for (PositionedRecord& first : at_positions(selection, columns, positions))
    samples.push_back({std::move(first.record), groups[samples.size()].count});
  return samples;
}

StateView::Positions StateView::positions_of(const ResourceSpec& spec) {
  const Selection every_row{&spec};
  const auto first = reader_.sample_groups(every_row, {}, 1, 1);
  const Rows last = reader_.select({every_row, {}, {}, 1});
  if (first.empty() || last.seqs.empty()) return {};
  return {first.front().first_seq, last.seqs.front() + 1};
}

std::vector<StateView::PositionedRecord> StateView::at_positions(
    const Selection& selection, const ColumnNames& columns,
    std::span<const std::int64_t> positions) {
  const Record::Columns read = shared_columns(selection, columns);
  Rows fetched = reader_.fetch({selection, *read}, positions);
  std::vector<PositionedRecord> found;
  for (std::size_t i = 0; i < fetched.rows.size(); ++i)
    found.push_back({fetched.seqs[i], {read, std::move(fetched.rows[i])}});
  return found;
}

void StateView::scan_metrics(const Selection& selection, std::int64_t limit, std::int64_t from_ms,
                             const std::function<void(const RecordedSeries&)>& visit) {
  scan_series(reader_, selection, limit, from_ms, visit);
}

}  // namespace rayscope
