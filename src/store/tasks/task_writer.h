#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_set>

#include "model/task.h"
#include "store/blocks/block_writer.h"
#include "store/blocks/task_filter.h"
#include "store/string_table.h"
#include "store/tasks/stored_task.h"
#include "store/tasks/task_totals.h"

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

// Keeps the blocks of tasks and their totals in step. Every call runs inside the caller's
// transaction, which must end with flush().
class TaskWriter {
 public:
  explicit TaskWriter(Connection& connection)
      : connection_(connection), strings_(connection), blocks_(connection) {}

  void apply(std::span<const TaskUpdate> updates, FullTaskScan* scan);
  FullTaskScan begin_full_scan();
  // Deletes the unfinished tasks that the GCS no longer has, as their end will never be learnt.
  // The fact `unfinished_tasks_forgotten` counts them.
  void end_full_scan(const FullTaskScan& scan);
  void flush();

  // To retire an attempt is to delete it but keep it in the totals. The next four retire the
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

  // The next four serve to copy tasks from one store or format into another.

  // Changes through this leave the totals as they are.
  BlockWriter& blocks() { return blocks_; }
  // Adds a task that task_counts has counted already, but as a last attempt and without its times.
  void add_counted(TaskRow row);
  // Moves the tasks that are stored from `retired` to `stored`. `retired` must count all of them.
  void count_stored_again();
  // Treats the blocks that this table lists as retired, so that a repeated report of one of their
  // tasks is not counted twice.
  void note_as_retired(const std::string& table);

  // Call this after strings or facts were changed other than through this writer.
  void clear_cached_texts();
  // Call this after a rollback, as nothing that is cached may still exist.
  void clear_caches();

 private:
  // The latest times among the retired attempts of one ending.
  struct Watermark {
    std::int64_t ended_ms = 0;
    std::int64_t created_ms = 0;
  };
  using Choice = std::function<bool(const TaskRef&)>;

  void apply_one(const TaskUpdate& update, std::int64_t& last_seq, FullTaskScan* scan);
  StoredTask intern(const TaskUpdate& update);
  const TaskLabels& labels();
  TaskKind kind_of(const StoredTask& task, std::int64_t attempt);
  void link_attempts(std::int64_t attempt, StoredTask& task, std::vector<TaskRow> others);
  void save(TaskRow row, StoredTask task);
  void tally(const TaskRow& row, std::int64_t sign);
  void apply_repr_name(StoredTask& task);
  void apply_worker_report(std::string_view task_id, StoredTask& task);
  bool was_retired(const StoredTask& task);
  std::int64_t retire_where(const TaskFilter& filter, const Choice& is_chosen = nullptr);
  std::int64_t retire_oldest(TaskEnding ending, std::int64_t count);
  std::int64_t retire_until(TaskEnding ending, std::int64_t unix_ms, std::int64_t last_seq);
  Watermark& watermark(TaskEnding ending);
  void raise_watermark(TaskEnding ending, Watermark to);
  bool may_retire(const TaskRef& task);
  std::int64_t count_stored(TaskKinds kinds);
  // Deletes unused strings once enough tasks have been retired. Returns `retired`.
  std::int64_t collect_strings_after(std::int64_t retired);
  bool collect_strings();
  std::int64_t fact(const std::string& name);
  void set_fact(const std::string& name, std::int64_t value);

  Connection& connection_;
  StringTable strings_;
  BlockWriter blocks_;
  TaskTotals totals_;
  std::optional<TaskLabels> labels_;
  std::int64_t retired_since_collection_ = 0;
  std::map<TaskEnding, Watermark> watermarks_;
};

}  // namespace rayscope
