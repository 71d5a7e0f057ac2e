#pragma once

#include <functional>
#include <limits>
#include <map>
#include <span>

#include "model/library_metrics.h"
#include "model/query.h"
#include "model/record.h"
#include "state/notes.h"
#include "state/tasks/task_tally.h"
#include "state/usage.h"
#include "store/series/sample_tables.h"
#include "store/series/worker_samples.h"

namespace rayscope {

// One consistent, read-only view of what is stored. It is valid only inside StateService::read(),
// which also turns a failure of any of these methods into an error.
class StateView {
 public:
  using ColumnNames = std::vector<std::string_view>;

  // Every row has a position that never changes, and later rows have higher ones.
  struct PositionedRecord {
    std::int64_t position = 0;
    Record record;
  };
  struct GroupSample {
    Record oldest;
    std::int64_t count = 0;
  };

  explicit StateView(Reader& reader) : reader_(reader) {}

  // The present, or the time at which the recording ended.
  std::int64_t now_ms() const;
  // Does not count the tasks that retention has deleted.
  std::int64_t count(const Selection& selection);
  Records oldest(const Selection& selection, const ColumnNames& columns,
                 std::size_t limit = std::numeric_limits<std::size_t>::max());
  Records newest(const Selection& selection, const ColumnNames& columns, std::size_t limit);
  // Visits the rows, oldest first, until `visit` returns false.
  void scan(const Selection& selection, const ColumnNames& columns,
            const std::function<bool(const Record&)>& visit);
  void scan_newest(const Selection& selection, const ColumnNames& columns,
                   const std::function<bool(const Record&)>& visit);
  // The most frequent combinations of values in these columns. A `limit` of -1 gives all.
  Records most_frequent(const Selection& selection, const ColumnNames& by, std::int64_t limit);
  // Groups the oldest `max_rows` matches, and returns each group's oldest row and size.
  std::vector<GroupSample> sample_groups(const Selection& selection, const ColumnNames& by,
                                         const ColumnNames& columns, std::size_t max_rows,
                                         std::size_t max_groups);

  // The rows at these positions that exist and match.
  std::vector<PositionedRecord> at_positions(const Selection& selection, const ColumnNames& columns,
                                             std::span<const std::int64_t> positions);

  // Visits at most `limit` recorded metrics, each with its samples after `from_ms` and the one
  // before them.
  void scan_metrics(const Selection& selection, std::int64_t limit, std::int64_t from_ms,
                    const std::function<void(const RecordedSeries&)>& visit);

  // Visits the samples of each worker in this period, oldest first.
  void scan_worker_samples(std::int64_t from_ms, std::int64_t to_ms,
                           const std::function<void(const WorkerSample&)>& visit) {
    rayscope::scan_worker_samples(reader_, from_ms, to_ms, visit);
  }

  // sample_tables.h describes these four.
  SampleTable process_series(std::string_view column, const std::string& id, std::int64_t from_ms,
                             std::int64_t step_ms) {
    return rayscope::process_series(reader_, column, id, from_ms, step_ms);
  }
  SampleTable processes_at(std::int64_t time_ms, std::string_view sort, std::int64_t limit) {
    return rayscope::processes_at(reader_, time_ms, sort, limit);
  }
  SampleTable nodes_at(std::int64_t time_ms) { return rayscope::nodes_at(reader_, time_ms); }
  SampleTable resources_at(std::int64_t time_ms) {
    return rayscope::resources_at(reader_, time_ms);
  }

  // Reader describes these three.
  void scan_runs(const Selection& tasks, const std::function<void(const TaskRun&)>& visit) {
    reader_.scan_runs(tasks, visit);
  }
  std::string text(TextId id) { return id != 0 ? reader_.text(id) : ""; }
  std::optional<std::vector<TaskStep>> kept_steps(const Selection& tasks, std::int64_t from_ms,
                                                  Notes& notes);
  // For a TaskRun's `parent`, this gives the `id_hash` of that task.
  std::uint64_t hash_of_task_id(TextId id);
  // The selection may have filters only on the columns that summaries count by.
  std::int64_t count_retired(const Selection& tasks) {
    return reader_.count(tasks).retired.value_or(0);
  }
  // Says how many tasks retention has deleted, which a scan does not see.
  void note_retired_tasks(Notes& notes);

  // By job id.
  std::map<std::string, TaskTally> task_tallies() { return tally_tasks(reader_); }
  // `notes` are those of the latest refresh of Resource::NodeUsage. This adds to them.
  Usage usage(Notes& notes);

 private:
  Reader& reader_;
};

}  // namespace rayscope
