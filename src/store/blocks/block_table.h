#pragma once

#include <bitset>
#include <memory>
#include <optional>
#include <vector>

#include "store/blocks/task_block.h"

// The tables that hold the tasks:
//
//   task_block_data  The packed tasks of each block. A block is written once, and never changed.
//   task_blocks      What is known of a block without reading it, and which of its tasks have been
//                    removed, because they were deleted or a later block has a newer version.
//   task_postings    For a text and a segment, the stripes in which a task may have that text.

namespace rayscope {

class Connection;

inline constexpr std::string_view kBlockTables =
    "CREATE TABLE task_blocks (kind INTEGER, stripe INTEGER, block INTEGER, tasks INTEGER, "
    "removed BLOB, first_created_ms INTEGER, last_created_ms INTEGER, first_started_ms INTEGER, "
    "last_started_ms INTEGER, first_ended_ms INTEGER, last_ended_ms INTEGER, "
    "PRIMARY KEY (kind, stripe, block)) WITHOUT ROWID;"
    "CREATE TABLE task_block_data (block INTEGER PRIMARY KEY, columns BLOB, spans BLOB);"
    "CREATE TABLE task_postings (segment INTEGER, text INTEGER, stripes INTEGER, "
    "PRIMARY KEY (segment, text)) WITHOUT ROWID;";

// The fields that task_blocks has the bounds of, in the order of its columns.
inline constexpr std::array kBoundedFields = {TaskField::entry_into(kSubmitted),
                                              TaskField::entry_into(kRunning), TaskField::End};
// The fields whose texts are in task_postings. Recordings depend on this list.
inline constexpr std::array kPostedFields = {
    TaskField::of(TaskText::Name),         TaskField::of(TaskText::Function),
    TaskField::of(TaskText::JobId),        TaskField::of(TaskText::ActorId),
    TaskField::of(TaskText::ParentTaskId), TaskField::of(TaskText::ErrorType),
    TaskField::of(TaskText::Type)};

// Posted for a task that has ended, and whose type is not known. Answers leave such tasks out.
inline constexpr std::int64_t kPostingOfNoType = 0;

// A row of task_blocks.
struct BlockEntry {
  struct Bounds {
    std::int64_t least = kNull;  // both are kNull if the field always is
    std::int64_t most = kNull;
  };

  TaskKind kind = TaskKind::Queued;
  std::int64_t stripe = 0;
  std::int64_t block = 0;
  std::int64_t tasks = 0;  // those that have not been removed
  std::bitset<kTasksPerStripe> removed;
  std::array<Bounds, kBoundedFields.size()> bounds;
};

// No method leaves a statement running, so scans on one connection may be nested.
class BlockTable {
 public:
  explicit BlockTable(Connection& connection) : connection_(connection) {}

  // The blocks of the stripes from `first` to `last`, ordered by stripe.
  std::vector<BlockEntry> entries(TaskKinds kinds, std::int64_t first, std::int64_t last);
  // The nearest stripe at or beyond `from` that has a block of these kinds.
  std::optional<std::int64_t> next_stripe(TaskKinds kinds, std::int64_t from, bool descending);
  // The result must not outlive the connection's transaction, unless its spans have been read.
  std::unique_ptr<TaskBlock> load(const BlockEntry& entry, ViewTime view_time = {});
  // A bit for each stripe of the segment.
  std::uint64_t stripes_with(std::int64_t segment, std::int64_t text);

  // `rows` are of one kind and one stripe, and in the order of their seq.
  std::pair<BlockEntry, std::unique_ptr<TaskBlock>> insert(std::span<const TaskRow* const> rows);
  // Stores `tasks` and `removed`. A block with no task left is deleted.
  void update(const BlockEntry& entry);
  void post(std::int64_t segment, std::int64_t text, std::uint64_t stripes);
  void clear_postings(std::int64_t segment);

 private:
  Connection& connection_;
};

inline std::uint64_t bit_of_stripe(std::int64_t stripe) {
  return std::uint64_t{1} << static_cast<std::uint64_t>(stripe) % kStripesPerSegment;
}

}  // namespace rayscope
