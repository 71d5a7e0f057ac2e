#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <unordered_set>

#include "model/task.h"
#include "store/schema.h"
#include "store/string_table.h"
#include "store/task_rows.h"

namespace rayscope {

class Connection;

// Follows one full read of the GCS's tasks, to find those that it no longer holds.
struct TaskCensus {
  std::int64_t last_seq_before = 0;
  std::unordered_set<std::int64_t> unfinished;
};

// Keeps task_rows and task_counts in step. Every call runs inside the caller's transaction.
class TaskWriter {
 public:
  explicit TaskWriter(Connection& connection)
      : connection_(connection), strings_(connection), rows_(connection) {}

  void apply(std::span<const TaskUpdate> updates, TaskCensus* census);
  TaskCensus begin_census();
  // Deletes the unfinished tasks that the GCS has evicted, as their end will never be learnt.
  void end_census(const TaskCensus& census);
  // Deletes the oldest ended tasks beyond `keep`, failures last. They stay in the counts.
  // One call takes a bounded time, so it may leave more than `keep`.
  std::int64_t retire(std::int64_t keep);

  // The same for all that ended before this time.
  void retire_older(std::int64_t unix_ms);
  // Call after a rollback.
  void forget();

 private:
  using CountKey = std::array<std::int64_t, kCountedColumns.size()>;

  StoredTask intern(const TaskUpdate& update);
  std::int64_t state_id(std::size_t state);
  void apply_repr_name(StoredTask& task);
  void apply_worker_report(std::string_view task_id, StoredTask& task);
  bool was_retired(const StoredTask& task);
  void count(const StoredTask& task, std::int64_t change);
  void flush_counts();
  // Deletes the rows that match `condition` and takes them out of `stored`.
  std::int64_t remove_where(const std::string& condition, bool retiring);
  std::int64_t retire_until(std::size_t state, std::int64_t unix_ms, std::int64_t last_seq);
  void collect_strings_after(std::int64_t retired);
  std::int64_t fact(const std::string& name);
  void set_fact(const std::string& name, std::int64_t value);

  Connection& connection_;
  StringTable strings_;
  TaskRows rows_;
  std::array<std::int64_t, kTaskStateNames.size()> state_ids_{};
  std::int64_t retired_since_collection_ = 0;
  std::map<CountKey, std::int64_t> count_changes_;
  std::array<std::optional<std::int64_t>, kTaskStateNames.size()> retired_until_;
};

}  // namespace rayscope
