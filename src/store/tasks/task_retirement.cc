// The part of TaskWriter that deletes tasks for retention.

#include <SQLiteCpp/Column.h>

#include <ranges>
#include <set>

#include "base/counters.h"
#include "base/text.h"
#include "store/blocks/task_scan.h"
#include "store/connection.h"
#include "store/tasks/task_counts.h"
#include "store/tasks/task_writer.h"

namespace rayscope {
namespace {

// No other write runs meanwhile, so one call deletes only this many.
constexpr std::int64_t kTasksPerRetirement = 50'000;
// Finding the texts that no task uses reads every task.
constexpr std::int64_t kTasksReadPerTaskRetired = 10;
constexpr std::int64_t kBytesPerTask = 80;
// Failures are mostly few and far between, so each may have a block of its own.
constexpr std::int64_t kBytesPerFailure = 400;
// An owner's report trails the worker's by about a second.
constexpr std::int64_t kTimeForOwnersReportMs = 10'000;
constexpr std::array kEndings = {TaskEnding::Finished, TaskEnding::Abandoned, TaskEnding::Failed};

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

TaskKinds kinds_of(TaskEnding ending) {
  if (ending == TaskEnding::Finished) return kFinishedKinds;
  return ending == TaskEnding::Abandoned ? kinds(TaskKind::Abandoned) : kFailureKinds;
}

}  // namespace

std::int64_t TaskWriter::retire(std::int64_t keep) {
  const std::int64_t excess = count_stored(kEveryKind) - keep;
  if (excess <= 0) return 0;
  std::int64_t retired = retire_oldest(TaskEnding::Finished, excess);
  if (retired == 0) retired = retire_oldest(TaskEnding::Abandoned, excess);
  // Live tasks cannot be deleted. However many there are, a tenth of `keep` is left for failures.
  if (retired == 0) {
    retired = retire_oldest(TaskEnding::Failed,
                            std::min(excess, count_stored(kFailureKinds) - keep / 10));
  }
  return retired + retire_unknown();
}

std::int64_t TaskWriter::retire_bytes(TaskEnding ending, std::int64_t bytes) {
  return retire_oldest(ending, std::max<std::int64_t>(1, bytes / kBytesPerTask));
}

std::int64_t TaskWriter::retire_failures(std::int64_t bytes, std::int64_t kept_bytes) {
  const std::int64_t count = count_stored(kFailureKinds);
  std::int64_t used = count * kBytesPerFailure;
  std::unordered_set<std::int64_t> messages;
  for_each_task(connection_, {.kinds = kFailureKinds}, [&](const TaskRef& task) {
    const std::int64_t message = task[TaskField::of(TaskText::ErrorMessage)];
    if (messages.insert(message).second) used += std::ssize(connection_.text_by_id(message));
  });
  if (used <= kept_bytes) return 0;
  return retire_oldest(
      TaskEnding::Failed,
      std::max<std::int64_t>(1, count * std::min(bytes, used - kept_bytes) / used));
}

std::int64_t TaskWriter::retire_unknown() {
  return collect_strings_after(retire_where({.kinds = kinds(TaskKind::Unknown)}));
}

// Takes the attempts that ended first, among those that were created first.
std::int64_t TaskWriter::retire_oldest(TaskEnding ending, std::int64_t count) {
  const std::int64_t wanted = std::min(count, kTasksPerRetirement);
  if (wanted <= 0) return 0;
  flush();
  std::vector<std::int64_t> ends;
  std::int64_t last_seq = 0;
  TaskScan oldest(connection_, {.kinds = kinds_of(ending)}, ScanOrder::OldestFirst);
  for (auto tasks = oldest.next(); !tasks.empty() && std::ssize(ends) < 2 * wanted;
       tasks = oldest.next()) {
    for (const TaskRef& task : tasks) {
      if (std::ssize(ends) == 2 * wanted || !may_retire(task)) continue;
      ends.push_back(end_of(task));
      last_seq = task[TaskField::Seq];
    }
  }
  if (ends.empty()) return 0;
  const auto until = ends.begin() + std::min(wanted, std::ssize(ends)) - 1;
  std::ranges::nth_element(ends, until);
  const std::int64_t retired = retire_until(ending, *until, last_seq);

  // A worker's report that comes after its task was deleted makes a row that nothing completes.
  TaskFilter incomplete{.kinds = kLiveKinds};
  incomplete.where({.field = TaskField::Seq, .most = last_seq - 1})
      .where(TaskCondition::is_null(TaskField::of(TaskText::Type)))
      .where({.field = TaskField::entry_into(kRunning),
              .most = unix_ms() - kTimeForOwnersReportMs,
              .or_null = true});
  if (connection_.number("SELECT sum(stored) FROM task_counts WHERE type = 0 AND live = 1") > 0)
    retire_where(incomplete);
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
  TaskFilter old{.kinds = kinds_of(ending)};
  old.where({.field = TaskField::Seq, .most = last_seq})
      .where({.field = TaskField::End, .most = unix_ms});
  Watermark latest;
  const std::int64_t retired = retire_where(old, [&](const TaskRef& task) {
    if (!may_retire(task)) return false;
    latest = {std::max(latest.ended_ms, end_of(task)),
              std::max(latest.created_ms, task[TaskField::entry_into(kSubmitted)])};
    return true;
  });
  raise_watermark(ending, latest);
  retired_tasks.add(retired);
  return retired;
}

// A finished retry is kept while its failed attempt is, because only it shows that the task
// succeeded in the end.
bool TaskWriter::may_retire(const TaskRef& task) {
  return task.block->kind() != TaskKind::FinishedRetry ||
         std::ranges::none_of(blocks_.attempts_of(id_of(task)), [](const TaskRow& attempt) {
           return (kinds(attempt.kind) & kFailedKinds) != 0;
         });
}

// The writer changes only the stripes that the scan has already read.
std::int64_t TaskWriter::retire_where(const TaskFilter& filter, const Choice& is_chosen) {
  flush();
  std::int64_t retired = 0;
  std::set<std::int64_t> segments;
  for_each_task(connection_, filter, [&](const TaskRef& task) {
    if (is_chosen && !is_chosen(task)) return;
    totals_.count(task, -1, 1);
    blocks_.remove(task[TaskField::Seq]);
    segments.insert(task[TaskField::Seq] / kTasksPerStripe / kStripesPerSegment);
    ++retired;
  });
  flush();
  for (const std::int64_t segment : segments) blocks_.repost(segment);
  return retired;
}

void TaskWriter::note_as_retired(const std::string& table) {
  for (const TaskEnding ending : kEndings) {
    const auto latest = [&](std::string_view column) {
      return connection_.number(fmt::format("SELECT max({}) FROM {} WHERE (1 << kind) & {}", column,
                                            table, kinds_of(ending)));
    };
    raise_watermark(ending, {latest("last_ended_ms"), latest("last_created_ms")});
  }
}

void TaskWriter::raise_watermark(TaskEnding ending, Watermark to) {
  Watermark& mark = watermark(ending);
  mark = {std::max(mark.ended_ms, to.ended_ms), std::max(mark.created_ms, to.created_ms)};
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
  const bool is_abandoned =
      std::ranges::count(labels().errors_of_abandoned, task.text[TaskText::ErrorType]) > 0;
  const TaskEnding failure = is_abandoned ? TaskEnding::Abandoned : TaskEnding::Failed;
  const Watermark& mark = watermark(task.state() == kFinished ? TaskEnding::Finished : failure);
  return task.transitions[task.state()] <= mark.ended_ms &&
         (mark.created_ms == 0 || task.transitions[kSubmitted] <= mark.created_ms);
}

std::int64_t TaskWriter::count_stored(TaskKinds kinds) {
  flush();
  return connection_.number(
      fmt::format("SELECT sum(tasks) FROM task_blocks WHERE (1 << kind) & {}", kinds));
}

bool TaskWriter::fold_counts(std::int64_t max_bytes) {
  flush();
  if (!fold_task_counts(connection_, max_bytes)) return false;
  collect_strings();
  return true;
}

std::int64_t TaskWriter::collect_strings_after(std::int64_t retired) {
  retired_since_collection_ += retired;
  if (retired > 0 &&
      retired_since_collection_ * kTasksReadPerTaskRetired >= count_stored(kEveryKind))
    collect_strings();
  return retired;
}

bool TaskWriter::collect_strings_of_retired() {
  return retired_since_collection_ > 0 && collect_strings();
}

bool TaskWriter::collect_strings() {
  flush();
  retired_since_collection_ = 0;
  std::vector<bool> used(connection_.number("SELECT max(id) FROM strings") + 1);
  const auto mark = [&](std::int64_t id) {
    if (id != kNull) used.at(id) = true;
  };
  for_each_task(connection_, {}, [&](const TaskRef& task) {
    for (std::size_t text = 0; text < TaskText::kColumns.size(); ++text)
      mark(task[TaskField::offset(TaskField::FirstText, text)]);
    for (const StoredSpan& span : unpack_spans(task.spans())) {
      mark(span.name);
      mark(span.extra);
    }
  });
  SQLite::Statement counted(connection_.database(), fmt::format("SELECT {} FROM task_counts",
                                                                join(kCountedStringColumns, ", ")));
  while (counted.executeStep()) {
    for (int i = 0; i < counted.getColumnCount(); ++i) mark(counted.getColumn(i).getInt64());
  }
  // These are added again as soon as they are needed, so deleting them would free nothing.
  const TaskLabels& fixed = labels();
  std::vector needed = {kInterruptedId, fixed.actor_task, fixed.driver_task, fixed.constructor};
  needed.insert(needed.end(), fixed.states.begin(), fixed.states.end());
  needed.insert(needed.end(), fixed.errors_of_abandoned.begin(), fixed.errors_of_abandoned.end());

  bool any = false;
  SQLite::Statement ids(connection_.database(), "SELECT id FROM strings");
  while (ids.executeStep()) {
    const std::int64_t id = ids.getColumn(0).getInt64();
    if (std::ranges::count(needed, id) > 0 || used.at(id)) continue;
    SQLite::Statement& remove = connection_.prepared("DELETE FROM strings WHERE id = ?");
    remove.bind(1, id);
    remove.exec();
    any = true;
  }
  clear_cached_texts();
  return any;
}

}  // namespace rayscope
