#include "state/state_view.h"

#include "base/text.h"
#include "state/tasks/retired_tasks.h"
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

void StateView::scan_newest(const Selection& selection, const ColumnNames& columns,
                            const std::function<bool(const Record&)>& visit) {
  const Record::Columns read = shared_columns(selection, columns);
  reader_.scan(selection, *read, [&](Row& row) { return visit({read, std::move(row)}); }, true);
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

std::optional<std::vector<TaskStep>> StateView::kept_steps(const Selection& tasks,
                                                           std::int64_t from_ms, Notes& notes) {
  auto steps = reader_.kept_steps(tasks, from_ms);
  if (steps) note_untimed_tasks(reader_, notes);
  if (steps && tasks.mentions("job_id")) note_folded_counts(reader_, {"job_id"}, notes);
  return steps;
}

std::uint64_t StateView::hash_of_task_id(TextId id) {
  return TaskId::of(from_hex(text(id)).value_or("")).value_or(TaskId()).hash();
}

void StateView::note_retired_tasks(Notes& notes) {
  note_retired(notes, reader_.count(Selection{&spec_of(Resource::Tasks)}.where(
                          "type", Operator::NotEqual, "DRIVER_TASK")));
}

void StateView::scan_metrics(const Selection& selection, std::int64_t limit, std::int64_t from_ms,
                             const std::function<void(const RecordedSeries&)>& visit) {
  scan_series(reader_, selection, limit, from_ms, visit);
}

}  // namespace rayscope
