// The part of TaskWriter that deletes.

#include <SQLiteCpp/Column.h>

#include "base/counters.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/task_writer.h"

namespace rayscope {
namespace {

// No other write runs meanwhile, so one call deletes only this many.
constexpr std::int64_t kRowsPerRetirement = 10'000;
// Finding the texts that no task uses reads every task.
constexpr std::int64_t kRowsReadPerRowRetired = 10;

LossCounter retired_tasks(
    "task_details_retired",
    "Ended task attempts whose rows were deleted to bound the store. Summaries still count them.");

std::string retired_fact(std::size_t state) {
  return fmt::format("retired_{}_until_ms", to_lower(kTaskStateNames[state]));
}

std::int64_t number(Connection& connection, const std::string& sql) {
  return connection.database().execAndGet(sql).getInt64();
}

}  // namespace

std::int64_t TaskWriter::retire(std::int64_t keep) {
  const std::int64_t stored = number(connection_, "SELECT sum(stored) FROM task_counts");
  if (stored <= keep) return 0;
  const std::int64_t wanted = std::min(stored - keep, kRowsPerRetirement);
  std::int64_t retired = 0;
  for (const std::size_t state : {kFinished, kFailed}) {
    // Those that ended first, among those that were created first.
    const std::string oldest =
        fmt::format("SELECT seq, end_time_ms FROM task_rows WHERE state = {} ORDER BY seq LIMIT {}",
                    state_id(state), 2 * kRowsPerRetirement);
    const std::int64_t until =
        number(connection_, fmt::format("SELECT max(end_time_ms) FROM (SELECT end_time_ms FROM "
                                        "({}) ORDER BY end_time_ms LIMIT {})",
                                        oldest, wanted));
    if (until == 0) continue;
    retired = retire_until(state, until,
                           number(connection_, fmt::format("SELECT max(seq) FROM ({})", oldest)));
    if (retired > 0) break;  // a failure goes only when no finished task is left
  }
  const std::string is_unknown = fmt::format("live = {}", kOutcomeUnknown);
  if (number(connection_, "SELECT sum(stored) FROM task_counts WHERE " + is_unknown) > 0)
    retired += remove_where(is_unknown, true);
  collect_strings_after(retired);
  return retired;
}

void TaskWriter::retire_older(std::int64_t unix_ms) {
  if (fact("retired_by_age_until_ms") >= unix_ms) return;
  set_fact("retired_by_age_until_ms", unix_ms);
  const std::int64_t last_seq = fact("last_task_seq");
  collect_strings_after(retire_until(kFinished, unix_ms, last_seq) +
                        retire_until(kFailed, unix_ms, last_seq));
}

std::int64_t TaskWriter::retire_until(std::size_t state, std::int64_t unix_ms,
                                      std::int64_t last_seq) {
  retired_until_[state] = std::max(unix_ms, fact(retired_fact(state)));
  set_fact(retired_fact(state), *retired_until_[state]);
  const std::int64_t retired =
      remove_where(fmt::format("state = {} AND seq <= {} AND end_time_ms <= {}", state_id(state),
                               last_seq, unix_ms),
                   true);
  retired_tasks.add(retired);
  return retired;
}

// The GCS may still hold a task that was retired here; taking it in again would count it twice.
bool TaskWriter::was_retired(const StoredTask& task) {
  if (!task.ended()) return false;
  auto& until = retired_until_[task.state()];
  if (!until) until = fact(retired_fact(task.state()));
  return task.transitions[task.state()] <= *until;
}

std::int64_t TaskWriter::remove_where(const std::string& condition, bool retiring) {
  connection_.execute(fmt::format(
      "INSERT INTO task_counts SELECT ifnull({0}, 0), -count(*), {1} FROM task_rows WHERE {2} "
      "GROUP BY {3} ON CONFLICT DO UPDATE SET stored = stored + excluded.stored, "
      "retired = retired + excluded.retired;"
      "DELETE FROM task_counts WHERE stored = 0 AND retired = 0",
      join(kCountedColumns, ", 0), ifnull("), retiring ? "count(*)" : "0", condition,
      join(kCountedColumns, ", ")));
  return connection_.database().exec("DELETE FROM task_rows WHERE " + condition);
}

void TaskWriter::collect_strings_after(std::int64_t retired) {
  retired_since_collection_ += retired;
  if (retired == 0 || retired_since_collection_ * kRowsReadPerRowRetired <
                          number(connection_, "SELECT sum(stored) FROM task_counts")) {
    return;
  }
  retired_since_collection_ = 0;
  std::vector<bool> used(number(connection_, "SELECT max(id) FROM strings") + 1);
  const auto mark = [&](const std::string& sql, bool first_is_spans) {
    SQLite::Statement statement(connection_.database(), sql);
    while (statement.executeStep()) {
      for (int i = first_is_spans ? 1 : 0; i < statement.getColumnCount(); ++i) {
        used.at(statement.getColumn(i).getInt64()) = true;
      }
      if (!first_is_spans) continue;
      for (const StoredSpan& span : unpack_spans(statement.getColumn(0).getString())) {
        used.at(span.name) = used.at(span.extra) = true;
      }
    }
  };
  mark(fmt::format("SELECT spans, {} FROM task_rows", join(TaskText::kColumns, ", ")), true);
  mark(fmt::format("SELECT {} FROM task_counts", join(kCountedColumns, ", ")), false);
  for (std::size_t id = kInterruptedId + 1; id < used.size(); ++id) {
    if (used[id]) continue;
    SQLite::Statement& remove = connection_.prepared("DELETE FROM strings WHERE id = ?");
    remove.bind(1, static_cast<std::int64_t>(id));
    remove.exec();
  }
  forget();
}

}  // namespace rayscope
