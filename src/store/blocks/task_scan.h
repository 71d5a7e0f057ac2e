#pragma once

#include "store/blocks/block_table.h"
#include "store/blocks/task_filter.h"

namespace rayscope {

enum class ScanOrder : std::uint8_t { Any, OldestFirst, NewestFirst };

// Goes through the tasks that a filter selects, one stripe at a time. It reads only the blocks that
// their kinds, their bounds, the postings and the index of ids do not rule out.
class TaskScan {
 public:
  TaskScan(Connection& connection, TaskFilter filter, ScanOrder order = ScanOrder::Any);

  // The matches in the next stripe that has any, or none at the end. They are valid until the next
  // call. Throws once the connection's deadline has passed.
  std::span<const TaskRef> next();
  // Use this instead of next(). It need not read a block of which all tasks are known to match.
  std::int64_t count();

 private:
  bool read_next_segment();
  std::uint64_t possible_stripes(std::int64_t segment);
  std::uint64_t stripes_with_any(std::int64_t segment, const TaskCondition& condition);
  bool may_match(const BlockEntry& entry) const;
  std::uint64_t doubtful_stripes(std::int64_t segment);
  bool all_ends_match(const BlockEntry& entry) const;
  void add_matches(const BlockEntry& entry);
  void put_in_order();

  Connection& connection_;
  BlockTable table_;
  const TaskFilter filter_;
  const ScanOrder order_;
  // The stripes that are still to be read.
  std::int64_t first_stripe_ = 0;
  std::int64_t last_stripe_ = -1;
  std::optional<std::vector<std::int64_t>> only_stripes_;  // sorted
  std::vector<BlockEntry> entries_;                        // of one segment; the next is last
  std::vector<std::unique_ptr<TaskBlock>> blocks_;         // of one stripe
  std::vector<std::uint16_t> rows_;
  std::vector<TaskRef> matches_;
};

// Calls `visit` with each TaskRef.
template <typename Visit>
void for_each_task(Connection& connection, TaskFilter filter, const Visit& visit) {
  TaskScan scan(connection, std::move(filter));
  for (auto tasks = scan.next(); !tasks.empty(); tasks = scan.next()) {
    for (const TaskRef& task : tasks) visit(task);
  }
}

}  // namespace rayscope
