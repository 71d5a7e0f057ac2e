// The part of TaskWriter that deletes tasks for retention.

#include <SQLiteCpp/Column.h>

#include <ranges>

#include "base/counters.h"
#include "base/text.h"
#include "model/task_outcome.h"
#include "store/connection.h"
#include "store/tasks/task_counts.h"
#include "store/tasks/task_writer.h"

namespace rayscope {
namespace {

// No other write runs meanwhile, so one call deletes only this many.
constexpr std::int64_t kRowsPerRetirement = 10'000;
// Finding the texts that no task uses reads every task.
constexpr std::int64_t kRowsReadPerRowRetired = 10;
constexpr std::int64_t kBytesPerTask = 400;  // with its indexes
// An owner's report trails the worker's by about a second.
constexpr std::int64_t kTimeForOwnersReportMs = 10'000;
constexpr std::array kEndings = {TaskEnding::Finished, TaskEnding::Abandoned, TaskEnding::Failed};
constexpr std::array kErrorsOfAbandoned = {kJobEnded, kDriverDied, kCancelled};

LossCounter retired_tasks(
    "task_details_retired",
    "Ended task attempts whose rows were deleted to bound the store. Summaries still count them.");

// The name of the fact that holds a watermark. Recordings store these names.
std::string retired_fact(TaskEnding ending, std::string_view time) {
  const char* kind = "failed";
  if (ending == TaskEnding::Finished) kind = "finished";
  if (ending == TaskEnding::Abandoned) kind = "abandoned";
  return fmt::format("retired_{}_{}_ms", kind, time);
}

}  // namespace

std::int64_t TaskWriter::retire(std::int64_t keep) {
  const std::int64_t excess = count_stored("true") - keep;
  if (excess <= 0) return 0;
  std::int64_t retired = retire_oldest(TaskEnding::Finished, excess);
  if (retired == 0) retired = retire_oldest(TaskEnding::Abandoned, excess);
  // Live tasks cannot be deleted. However many there are, a tenth of `keep` is left for failures.
  if (retired == 0) {
    retired =
        retire_oldest(TaskEnding::Failed,
                      std::min(excess, count_stored(ended_as(TaskEnding::Failed)) - keep / 10));
  }
  return retired + retire_unknown();
}

std::int64_t TaskWriter::retire_bytes(TaskEnding ending, std::int64_t bytes) {
  return retire_oldest(ending, std::max<std::int64_t>(1, bytes / kBytesPerTask));
}

std::int64_t TaskWriter::retire_failures(std::int64_t bytes, std::int64_t kept_bytes) {
  const std::string is_failure = ended_as(TaskEnding::Failed);
  const std::int64_t count = count_stored(is_failure);
  const std::int64_t used =
      count * kBytesPerTask +
      connection_.number(fmt::format("SELECT sum(length(text)) FROM strings WHERE id IN "
                                     "(SELECT error_message FROM task_rows WHERE {})",
                                     is_failure));
  if (used <= kept_bytes) return 0;
  return retire_oldest(
      TaskEnding::Failed,
      std::max<std::int64_t>(1, count * std::min(bytes, used - kept_bytes) / used));
}

std::int64_t TaskWriter::retire_unknown() {
  const std::string is_unknown = fmt::format("live = {}", kOutcomeUnknown);
  return count_stored(is_unknown) > 0 ? collect_strings_after(remove_where(is_unknown, true)) : 0;
}

std::int64_t TaskWriter::retire_oldest(TaskEnding ending, std::int64_t count) {
  const std::int64_t wanted = std::min(count, kRowsPerRetirement);
  if (wanted <= 0 || count_stored(ended_as(ending)) == 0) return 0;
  // Take the attempts that ended first, among those that were created first.
  const std::string oldest =
      fmt::format("SELECT seq, end_time_ms FROM task_rows WHERE {} ORDER BY seq LIMIT {}",
                  deletable_as(ending), 2 * wanted);
  const std::int64_t until = connection_.number(fmt::format(
      "SELECT max(end_time_ms) FROM (SELECT end_time_ms FROM ({}) ORDER BY end_time_ms LIMIT {})",
      oldest, wanted));
  const std::int64_t last_seq =
      connection_.number(fmt::format("SELECT max(seq) FROM ({})", oldest));
  const std::int64_t retired = retire_until(ending, until, last_seq);
  // A worker's report that comes after its task was deleted makes a row that nothing completes.
  if (count_stored("type = 0 AND live = 1") > 0) {
    remove_where(fmt::format("live = 1 AND seq < {} AND type IS NULL AND "
                             "ifnull(start_time_ms, 0) < {}",
                             last_seq, unix_ms() - kTimeForOwnersReportMs),
                 true);
  }
  return collect_strings_after(retired);
}

void TaskWriter::retire_older(std::int64_t unix_ms) {
  if (fact("retired_by_age_until_ms") >= unix_ms) return;
  set_fact("retired_by_age_until_ms", unix_ms);
  std::int64_t retired = 0;
  for (const TaskEnding ending : kEndings | std::views::reverse)
    retired += retire_until(ending, unix_ms, fact("last_task_seq"));
  collect_strings_after(retired);
}

std::int64_t TaskWriter::retire_until(TaskEnding ending, std::int64_t unix_ms,
                                      std::int64_t last_seq) {
  const std::string condition = fmt::format("{} AND seq <= {} AND end_time_ms <= {}",
                                            deletable_as(ending), last_seq, unix_ms);
  raise_watermark(ending, "task_rows", condition);
  const std::int64_t retired = remove_where(condition, true);
  retired_tasks.add(retired);
  return retired;
}

void TaskWriter::note_as_retired(const std::string& table, const std::string& condition) {
  for (const TaskEnding ending : kEndings)
    raise_watermark(ending, table, fmt::format("{} AND {}", ended_as(ending), condition));
}

void TaskWriter::raise_watermark(TaskEnding ending, const std::string& table,
                                 const std::string& condition) {
  SQLite::Statement latest(
      connection_.database(),
      fmt::format(
          "SELECT max(end_time_ms) AS ended, max(creation_time_ms) AS created FROM {} WHERE {}",
          table, condition));
  latest.executeStep();
  Watermark& mark = watermark(ending);
  mark.ended_ms = std::max(mark.ended_ms, latest.getColumn("ended").getInt64());
  mark.created_ms = std::max(mark.created_ms, latest.getColumn("created").getInt64());
  set_fact(retired_fact(ending, "until"), mark.ended_ms);
  set_fact(retired_fact(ending, "created_until"), mark.created_ms);
}

TaskWriter::Watermark& TaskWriter::watermark(TaskEnding ending) {
  if (const auto cached = watermarks_.find(ending); cached != watermarks_.end())
    return cached->second;
  return watermarks_[ending] = {fact(retired_fact(ending, "until")),
                                fact(retired_fact(ending, "created_until"))};
}

// The GCS may still hold a task that was retired here; taking it in again would count it twice.
bool TaskWriter::was_retired(const StoredTask& task) {
  if (!task.ended()) return false;
  const auto is_below = [&](TaskEnding ending) {
    const Watermark& mark = watermark(ending);
    return task.transitions[task.state()] <= mark.ended_ms &&
           (mark.created_ms == 0 || task.transitions[kSubmitted] <= mark.created_ms);
  };
  if (task.state() == kFinished) return is_below(TaskEnding::Finished);
  const bool is_abandoned = std::ranges::any_of(kErrorsOfAbandoned, [&](std::string_view error) {
    return task.text[TaskText::ErrorType] == strings_.intern(error);
  });
  return is_below(is_abandoned ? TaskEnding::Abandoned : TaskEnding::Failed);
}

std::string TaskWriter::ended_as(TaskEnding ending) {
  if (ending == TaskEnding::Finished) return fmt::format("state = {}", state_id(kFinished));
  std::vector<std::string> errors;
  for (const std::string_view error : kErrorsOfAbandoned)
    errors.push_back(std::to_string(strings_.intern(error)));
  return fmt::format("state = {} AND ifnull(error_type, 0) {} ({})", state_id(kFailed),
                     ending == TaskEnding::Abandoned ? "IN" : "NOT IN", join(errors, ", "));
}

// A finished retry is kept while its failed attempt is, because only it shows that the task
// succeeded in the end.
std::string TaskWriter::deletable_as(TaskEnding ending) {
  if (ending != TaskEnding::Finished) return ended_as(ending);
  return fmt::format(
      "{} AND (attempt_number = 0 OR NOT EXISTS (SELECT 1 FROM task_rows other WHERE other.task_id "
      "= task_rows.task_id AND +other.state = {}))",
      ended_as(ending), state_id(kFailed));
}

std::int64_t TaskWriter::count_stored(const std::string& condition) {
  return connection_.number("SELECT sum(stored) FROM task_counts WHERE " + condition);
}

std::int64_t TaskWriter::remove_where(const std::string& condition, bool retiring) {
  connection_.execute(fmt::format(
      "INSERT INTO task_counts SELECT ifnull({0}, 0), -count(*), {1} FROM task_rows WHERE {2} "
      "GROUP BY {3} ON CONFLICT DO UPDATE SET stored = stored + excluded.stored, "
      "retired = retired + excluded.retired",
      join(kCountedColumns, ", 0), ifnull("), retiring ? "count(*)" : "0", condition,
      join(kCountedColumns, ", ")));
  if (!retiring) connection_.execute("DELETE FROM task_counts WHERE stored = 0 AND retired = 0");
  return connection_.database().exec("DELETE FROM task_rows WHERE " + condition);
}

bool TaskWriter::fold_counts(std::int64_t max_bytes) {
  if (!fold_task_counts(connection_, max_bytes)) return false;
  collect_strings();
  return true;
}

std::int64_t TaskWriter::collect_strings_after(std::int64_t retired) {
  retired_since_collection_ += retired;
  if (retired > 0 && retired_since_collection_ * kRowsReadPerRowRetired >= count_stored("true"))
    collect_strings();
  return retired;
}

bool TaskWriter::collect_strings_of_retired() {
  return retired_since_collection_ > 0 && collect_strings();
}

bool TaskWriter::collect_strings() {
  retired_since_collection_ = 0;
  std::vector<bool> used(connection_.number("SELECT max(id) FROM strings") + 1);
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
  mark(fmt::format("SELECT {} FROM task_counts", join(kCountedStringColumns, ", ")), false);
  bool any = false;
  SQLite::Statement ids(connection_.database(),
                        fmt::format("SELECT id FROM strings WHERE id > {}", kInterruptedId));
  while (ids.executeStep()) {
    const std::int64_t id = ids.getColumn(0).getInt64();
    if (used.at(id)) continue;
    SQLite::Statement& remove = connection_.prepared("DELETE FROM strings WHERE id = ?");
    remove.bind(1, id);
    remove.exec();
    any = true;
  }
  clear_caches();
  return any;
}

}  // namespace rayscope
