#pragma once

#include <functional>
#include <span>
#include <vector>

#include "store/blocks/task_row.h"
#include "store/query/view_time.h"

namespace rayscope {

// The tasks of a block, encoded. Few queries need spans, so those are kept apart.
struct PackedBlock {
  std::string columns;
  std::string spans;  // compressed; empty if no task has any
};

// There may be up to kTasksPerStripe rows.
PackedBlock pack_block(std::span<const TaskRow* const> rows);

// Reads a packed block. Its methods throw SQLite's error for a corrupt file if it is malformed.
class TaskBlock {
 public:
  // `load_spans` is called when spans are first needed, if they ever are.
  TaskBlock(std::string_view columns, std::function<std::string()> load_spans, TaskKind kind,
            ViewTime view_time);
  TaskBlock(const TaskBlock&) = delete;
  TaskBlock& operator=(const TaskBlock&) = delete;

  std::size_t size() const { return size_; }
  TaskKind kind() const { return kind_; }
  // `field` must be a stored one.
  const PackedColumn& column(TaskField::Field field) const { return columns_[field]; }
  // A stored field that has the same values in this block, if there is one. Otherwise `field`.
  TaskField::Field stored_as(TaskField::Field field) const;
  std::int64_t value(TaskField::Field field, std::size_t row) const {
    return field < TaskField::kStored ? columns_[field][row] : computed(field, row);
  }
  std::string_view spans(std::size_t row) const;
  TaskRow row(std::size_t row) const;

 private:
  std::int64_t computed(TaskField::Field field, std::size_t row) const;
  void unpack_spans() const;

  std::string bytes_;
  std::size_t size_ = 0;
  std::array<PackedColumn, TaskField::kStored> columns_;
  TaskKind kind_;
  ViewTime view_time_;
  mutable std::function<std::string()> load_spans_;  // empty once it has been called
  mutable std::string span_bytes_;
  mutable std::vector<std::string_view> spans_;  // by row; empty if no task has any
};

// One task of a block.
struct TaskRef {
  const TaskBlock* block = nullptr;
  std::size_t row = 0;

  std::int64_t operator[](TaskField::Field field) const { return block->value(field, row); }
  std::string_view spans() const { return block->spans(row); }
};

// The key under which blocks store a field: a hash of its name, which must differ from all others.
std::uint16_t key_of_field(std::size_t field);

}  // namespace rayscope
