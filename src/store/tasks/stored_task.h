#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/task.h"
#include "store/tasks/packing.h"

namespace rayscope {

// A row of task_rows. Texts are ids in the strings table, and 0 is null.
struct StoredTask {
  std::array<std::int64_t, TaskText::kColumns.size()> text{};
  TaskNumbers number;
  Transitions transitions{};
  std::vector<StoredSpan> spans;
  bool pushed = false;
  bool inferred = false;  // whether its owner is gone, so that any end is our own conclusion

  bool dropped = false;  // whether a worker lost some of its events

  std::size_t state() const;
  // The value of the column `live`.
  std::int64_t liveness() const;
  bool ended() const { return state() >= kFinished; }

  // Repeating or reordering updates gives the same result.
  void merge(const StoredTask& update);

  bool operator==(const StoredTask&) const = default;
};

}  // namespace rayscope
