#include "store/tasks/task_counts.h"

#include <SQLiteCpp/Column.h>

#include "base/counters.h"
#include "base/format.h"
#include "store/connection.h"
#include "store/string_table.h"
#include "store/tasks/task_steps.h"

namespace rayscope {
namespace {

constexpr std::int64_t kBytesPerCount = 64;  // its row and its name's row, without the text

LossCounter retired_names("task_names_retired",
                          "Deleted task attempts that are no longer counted under their names.");

// The size of the counts whose tasks have all been deleted.
std::int64_t retired_count_bytes(Connection& connection) {
  return connection.number(
      fmt::format("SELECT sum({} + ifnull(length(times), 0) + ifnull((SELECT length(text) FROM "
                  "strings WHERE id = name), 0)) "
                  "FROM task_counts WHERE stored = 0",
                  kBytesPerCount));
}

}  // namespace

bool fold_task_counts(Connection& connection, std::int64_t max_bytes) {
  const std::int64_t bytes_before = retired_count_bytes(connection);
  if (bytes_before <= max_bytes) return false;
  const std::int64_t folded_before = count_folded_tasks(connection).without_name;
  const std::int64_t largest = connection.number("SELECT max(retired) FROM task_counts");
  std::int64_t bytes = bytes_before;
  for (const bool wholly : {false, true}) {
    // A task that was given no name has its function's, and folding that alone would save nothing.
    const char* const can_gain = wholly ? "" : " AND name != func_or_class_name";
    for (std::int64_t size = 1; bytes > max_bytes / 2 && size / 4 < largest; size *= 4) {
      fold_task_counts_where(connection,
                             fmt::format("stored = 0 AND retired <= {}{}", size, can_gain), wholly);
      bytes = retired_count_bytes(connection);
    }
  }
  retired_names.add(count_folded_tasks(connection).without_name - folded_before);
  return bytes < bytes_before;
}

void fold_task_counts_where(Connection& connection, const std::string& condition, bool wholly) {
  const std::int64_t other = StringTable(connection).intern(kOtherTasks);
  // A driver's own entry is never folded. It has no name to save, and is looked up by its job.
  const std::string unfolded = fmt::format(
      "{} AND {} != {} AND type NOT IN (SELECT 0 UNION SELECT {})", condition,
      wholly ? "func_or_class_name" : "name", other, StringTable(connection).intern("DRIVER_TASK"));
  connection.execute(fmt::format(
      "INSERT INTO task_counts SELECT {0}, {1}, type, {2}, error_type, state, live, followed, "
      "superseded, 0, retired, iif(stored = 0, times, NULL) FROM task_counts WHERE {3} "
      "ON CONFLICT DO UPDATE SET "
      "retired = retired + excluded.retired, times = add_task_times(times, excluded.times);"
      "UPDATE task_counts SET retired = 0 WHERE {3};"
      "DELETE FROM task_counts WHERE stored = 0 AND retired = 0",
      other, wholly ? std::to_string(other) : "func_or_class_name", wholly ? "0" : "job_id",
      unfolded));
  if (wholly) fold_steps_of_uncounted_jobs(connection);
}

std::int64_t count_untimed_tasks(Connection& connection) {
  return connection.number(
      connection.has_task_blocks()
          ? fmt::format("SELECT max(value) FROM facts WHERE name = '{}'", kUntimedTasksFact)
          : "SELECT sum(retired) FROM task_counts WHERE live = 0 AND type > 0");
}

FoldedTasks count_folded_tasks(Connection& connection) {
  FoldedTasks folded;
  for (const std::int64_t other : find_strings(connection, kOtherTasks)) {
    SQLite::Statement& sums = connection.prepared(
        "SELECT sum(retired) AS folded, sum(retired * (func_or_class_name = name)) AS wholly "
        "FROM task_counts WHERE name = ?");
    sums.bind(1, other);
    sums.executeStep();
    folded.without_name += sums.getColumn("folded").getInt64();
    folded.without_function_and_job += sums.getColumn("wholly").getInt64();
  }
  return folded;
}

}  // namespace rayscope
