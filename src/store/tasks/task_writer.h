#pragma once

#include <array>
#include <map>
#include <span>
#include <unordered_set>

#include "model/task.h"
#include "store/schema.h"
#include "store/string_table.h"
#include "store/tasks/task_rows.h"

namespace rayscope {

class Connection;

// Follows one full read of the GCS's tasks, to find those that it no longer holds.
struct FullTaskScan {
  std::int64_t last_seq_before = 0;
  std::unordered_set<std::int64_t> unfinished;
};

// How an attempt ended. Retention deletes finished attempts first and failed ones last.
enum class TaskEnding : std::uint8_t {
  Finished,
  Abandoned,  // FAILED only because it was cancelled, or its job ended
  Failed,
};

// Keeps task_rows and task_counts in step. Every call runs inside the caller's transaction.
class TaskWriter {
 public:
  explicit TaskWriter(Connection& connection)
      : connection_(connection), strings_(connection), rows_(connection) {}

  void apply(std::span<const TaskUpdate> updates, FullTaskScan* scan);
  FullTaskScan begin_full_scan();
  // Deletes the unfinished tasks that the GCS no longer has, as their end will never be learnt.
  // The fact `unfinished_tasks_forgotten` counts them.
  void end_full_scan(const FullTaskScan& scan);

  // To retire an attempt is to delete its row but keep it in the counts. The next four retire the
  // oldest attempts and return how many. One call takes a bounded time, so it may retire fewer than
  // it is asked to.

  // Retires the attempts beyond `keep`, failures last.
  std::int64_t retire(std::int64_t keep);
  // Retires about this many bytes of attempts.
  std::int64_t retire_bytes(TaskEnding ending, std::int64_t bytes);
  // Does the same for failures, but leaves at least `kept_bytes` of them.
  std::int64_t retire_failures(std::int64_t bytes, std::int64_t kept_bytes);
  // Retires the attempts that are not shown because their outcome is unknown.
  std::int64_t retire_unknown();

  // Retires every attempt that ended before this time.
  void retire_older(std::int64_t unix_ms);

  // These two return whether they freed anything.
  bool fold_counts(std::int64_t max_bytes);
  bool collect_strings_of_retired();

  // An SQL condition on task_rows or task_counts that selects this ending.
  std::string ended_as(TaskEnding ending);
  // Treats the matching rows of another store's table as retired here, so that a repeated report
  // of one is not counted twice.
  void note_as_retired(const std::string& table, const std::string& condition);
  // Call this after a rollback, as the cached ids and watermarks may no longer exist.
  void clear_caches();

 private:
  using CountKey = std::array<std::int64_t, kCountedColumns.size()>;
  // The latest times among the retired attempts of one ending.
  struct Watermark {
    std::int64_t ended_ms = 0;
    std::int64_t created_ms = 0;
  };

  StoredTask intern(const TaskUpdate& update);
  std::int64_t state_id(std::size_t state);
  void apply_repr_name(StoredTask& task);
  void apply_worker_report(std::string_view task_id, StoredTask& task);
  bool was_retired(const StoredTask& task);
  void count(const StoredTask& task, std::int64_t change);
  void flush_counts();
  // Deletes the rows that match `condition` and takes them out of `stored`.
  std::int64_t remove_where(const std::string& condition, bool retiring);
  std::int64_t retire_oldest(TaskEnding ending, std::int64_t count);
  std::int64_t retire_until(TaskEnding ending, std::int64_t unix_ms, std::int64_t last_seq);
  Watermark& watermark(TaskEnding ending);
  void raise_watermark(TaskEnding ending, const std::string& table, const std::string& condition);
  std::string deletable_as(TaskEnding ending);
  std::int64_t count_stored(const std::string& condition);
  // Deletes unused strings once enough rows have been retired. Returns `retired`.
  std::int64_t collect_strings_after(std::int64_t retired);
  bool collect_strings();
  std::int64_t fact(const std::string& name);
  void set_fact(const std::string& name, std::int64_t value);

  Connection& connection_;
  StringTable strings_;
  TaskRows rows_;
  std::array<std::int64_t, kTaskStateNames.size()> state_ids_{};
  std::int64_t retired_since_collection_ = 0;
  std::map<CountKey, std::int64_t> count_changes_;
  std::map<TaskEnding, Watermark> watermarks_;
};

}  // namespace rayscope
