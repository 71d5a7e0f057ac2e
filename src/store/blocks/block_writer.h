#pragma once

#include <map>

#include "store/blocks/block_table.h"

namespace rayscope {

class TaskIdIndex;

// Reads and changes single tasks. Changes gather in memory, and flush() writes them as new blocks.
// Every call runs inside the caller's transaction.
class BlockWriter {
 public:
  explicit BlockWriter(Connection& connection);
  ~BlockWriter();

  // Every stored attempt of the task.
  std::vector<TaskRow> attempts_of(const TaskId& id);
  // Adds the row, or replaces the one that has its seq. That one must have the same id.
  void put(TaskRow row);
  void remove(std::int64_t seq);
  // Call this before a commit or a scan.
  void flush();
  // Makes a segment's postings anew, so that those of its removed tasks take no more room.
  void repost(std::int64_t segment);
  // Call this after a rollback.
  void forget();

 private:
  struct Stripe;

  TaskIdIndex& index();
  Stripe& stripe(std::int64_t number);
  void write(Stripe& stripe);
  void write_kind(Stripe& stripe, TaskKind kind);

  Connection& connection_;
  BlockTable table_;
  std::map<std::int64_t, std::unique_ptr<Stripe>> stripes_;  // those that were used last
  std::int64_t uses_ = 0;
};

}  // namespace rayscope
