#include "store/tasks/task_steps.h"

#include <SQLiteCpp/Column.h>

#include "base/format.h"
#include "store/connection.h"

namespace rayscope {
namespace {

constexpr std::int64_t kStepsPerAge = 256;
constexpr std::int64_t kLongestStepMs = kShortestTaskStepMs << 16U;  // 18 hours
constexpr std::string_view kAddToStep =
    "ON CONFLICT DO UPDATE SET finished = finished + excluded.finished, "
    "failed = failed + excluded.failed";

// Moves the counts of the rows that meet `condition` to another time and job, which must not.
void move_steps(Connection& connection, std::string_view time_and_job, std::string_view condition) {
  connection.execute(
      fmt::format("INSERT INTO task_steps SELECT {0}, finished, failed FROM task_steps WHERE {1} "
                  "{2}; DELETE FROM task_steps WHERE {1}",
                  time_and_job, condition, kAddToStep));
}

}  // namespace

void add_task_step(Connection& connection, std::int64_t job, const TaskStep& change) {
  static const std::string kAdd =
      fmt::format("INSERT INTO task_steps VALUES (?, ?, ?, ?) {}", kAddToStep);
  SQLite::Statement& add = connection.prepared(kAdd);
  SQLite::bind(add, change.time_ms, job, change.finished, change.failed);
  add.exec();
}

std::vector<TaskStep> read_task_steps(Connection& connection, std::int64_t from_ms,
                                      const std::optional<std::vector<std::int64_t>>& jobs) {
  SQLite::Statement& rows = connection.prepared(
      "SELECT job_id, time_ms, finished, failed FROM task_steps WHERE time_ms >= ?");
  rows.bind(1, from_ms);
  std::vector<TaskStep> steps;
  while (rows.executeStep()) {
    const auto integer = [&](int column) { return rows.getColumn(column).getInt64(); };
    if (!jobs || std::ranges::count(*jobs, integer(0)) > 0)
      steps.push_back({integer(1), integer(2), integer(3)});
  }
  return steps;
}

void thin_task_steps(Connection& connection, std::int64_t now_ms) {
  // A recording's charts end when its cluster was last seen, which may be long before now.
  now_ms = std::min(now_ms, connection.number("SELECT max(time_ms) FROM task_steps"));
  std::string length = "CASE";
  for (std::int64_t step = kLongestStepMs; step > kShortestTaskStepMs; step /= 2)
    length += fmt::format(" WHEN time_ms < {} THEN {}", now_ms - kStepsPerAge * step, step);
  length += " ELSE 1 END";
  move_steps(connection, fmt::format("time_ms - time_ms % {}, job_id", length),
             fmt::format("time_ms > 0 AND time_ms % {} != 0", length));
}

void fold_steps_of_uncounted_jobs(Connection& connection) {
  move_steps(connection, "time_ms, 0",
             "job_id != 0 AND job_id NOT IN (SELECT job_id FROM task_counts)");
}

}  // namespace rayscope
