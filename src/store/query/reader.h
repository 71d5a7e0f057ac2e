#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/query.h"
#include "model/record.h"
#include "model/task_run.h"
#include "store/blocks/task_row.h"
#include "store/query/view_time.h"
#include "store/tasks/task_steps.h"

namespace SQLite {
class Statement;
}

namespace rayscope {

class Connection;
class WhereClause;
struct ColumnSql;

struct Rows {
  std::vector<Row> rows;
  std::vector<std::int64_t> seqs;  // each row's sequence number in its table
  bool cut_short = false;          // the rows reached the size that one page may have
  std::int64_t places_read = 0;    // from fetch(): how many of its sequence numbers it dealt with
};

struct Count {
  std::int64_t stored = 0;
  // Tasks that retention has deleted. Known only if the filters are all on counted columns.
  std::optional<std::int64_t> retired;
};

struct Group {
  Row key;
  std::int64_t count = 0;  // retired tasks included, where Count knows them
  std::int64_t sum = 0;
};

struct Sample {
  std::int64_t first_seq = 0;
  std::int64_t count = 0;
};

// One consistent view of the store. Its methods throw what Store::read turns into an error.
class Reader {
 public:
  Reader(Connection& connection, ViewTime view_time);

  // Whether group() can use the kept counts, which include retired tasks.
  bool counts_retired(const Selection& selection, const std::vector<const Column*>& by) const;

  // Only code under store/ should use the connection.
  Connection& connection() { return connection_; }
  const ViewTime& view_time() const { return view_time_; }

  Count count(const Selection& selection);
  // Attempts that are not shown, because their workers dropped their events.
  std::int64_t count_dropped_tasks();
  // Entries that are not tasks: Ray gives each of a worker's extra threads a task id of its own.
  std::int64_t count_thread_entries();
  // `matched` and `total` guide the choice between searching by filter and walking in order.
  // With `before_seq` there must be no sort.
  Rows select(const Query& query, std::int64_t matched = 0, std::int64_t total = 0,
              std::optional<std::int64_t> before_seq = std::nullopt);
  // The sequence numbers of the first `limit` matches, in the query's order.
  std::vector<std::int64_t> order(const Query& query, std::int64_t limit);
  // Reads the rows with these sequence numbers that still exist and match.
  Rows fetch(const Query& query, std::span<const std::int64_t> seqs);
  // Visits the matches, oldest first by default, until `visit` returns false.
  void scan(const Selection& selection, const std::vector<const Column*>& columns,
            const std::function<bool(Row&)>& visit, bool newest_first = false);
  // Adds up the positive values of `summed`, if given.
  std::vector<Group> group(const Selection& selection, const std::vector<const Column*>& by,
                           const Column* summed, std::int64_t limit);

  // The oldest row of each group among the oldest `max_rows` matches.
  std::vector<Sample> sample_groups(const Selection& selection,
                                    const std::vector<const Column*>& by, std::size_t max_rows,
                                    std::size_t max_groups);

  // The next three are about tasks, and are in task_reads.cc.

  // Adds the times of each match to what `times_of` gives for its value of `by`. They include
  // retired tasks where group() does, except in a recording of format 1.
  void add_times(const Selection& selection, const Column& by,
                 const std::function<TaskTimes&(const Value&)>& times_of);
  // The kept counts of the attempts that ended from this time on, which include retired ones.
  // Nothing unless the selection is of all tasks or of whole jobs, without their drivers.
  std::optional<std::vector<TaskStep>> kept_steps(const Selection& selection, std::int64_t from_ms);
  // Visits the matches in no particular order.
  void scan_runs(const Selection& selection, const std::function<void(const TaskRun&)>& visit);
  // The result is valid until this reader is next used.
  const std::string& text(TextId id);

 private:
  std::vector<ColumnSql> describe(const ResourceSpec& spec,
                                  const std::vector<const Column*>& columns) const;
  std::string order_by(const Query& query, bool use_indexes) const;
  Row read_row(const SQLite::Statement& statement, const std::vector<ColumnSql>& columns);
  Value value_of(TaskField::Field field, std::int64_t stored);
  // Adds the matches to the page, and returns false if it became full first.
  bool append(Rows& page, const ResourceSpec& spec, const std::vector<ColumnSql>& columns,
              const WhereClause& where, const std::string& order);

  Connection& connection_;
  ViewTime view_time_;
  std::size_t page_bytes_ = 0;
  std::unordered_map<std::int64_t, std::string> texts_;
};

// Reads the matching rows, oldest first.
Records records(Reader& reader, const Selection& selection,
                const std::vector<std::string_view>& columns,
                std::size_t limit = std::numeric_limits<std::size_t>::max());

// Reads the matching rows, newest first.
Records latest_records(Reader& reader, const Selection& selection,
                       const std::vector<std::string_view>& columns, std::size_t limit);

}  // namespace rayscope
