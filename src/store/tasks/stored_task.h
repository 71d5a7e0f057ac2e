#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/task.h"
#include "store/blocks/task_row.h"
#include "store/tasks/packing.h"

namespace rayscope {

// An attempt in the form in which updates merge. Texts are ids in the strings table, and 0 is null.
struct StoredTask {
  std::array<std::int64_t, TaskText::kColumns.size()> text{};
  TaskNumbers number;
  Transitions transitions{};
  std::vector<StoredSpan> spans;
  bool pushed = false;      // whether an agent reported it, and not only the GCS
  bool inferred = false;    // whether its owner is gone, so that any end is our own conclusion
  bool dropped = false;     // whether a worker lost some of its events
  bool followed = false;    // whether anything was heard of a later attempt
  bool superseded = false;  // whether such an attempt is listed

  // An index into kTaskStateNames.
  std::size_t state() const;
  // The value of the column `live`.
  std::int64_t liveness() const;
  // The same as visible_rows().
  bool is_listed() const;
  bool ended() const { return transitions[kFinished] != 0 || transitions[kFailed] != 0; }

  // Repeating or reordering updates gives the same result.
  void merge(const StoredTask& update);

  bool operator==(const StoredTask&) const = default;
};

struct TaskFlag {
  TaskField::Field field;
  bool StoredTask::* member;
};
inline constexpr std::array kTaskFlags = {TaskFlag{TaskField::Pushed, &StoredTask::pushed},
                                          TaskFlag{TaskField::Inferred, &StoredTask::inferred},
                                          TaskFlag{TaskField::Dropped, &StoredTask::dropped},
                                          TaskFlag{TaskField::Followed, &StoredTask::followed},
                                          TaskFlag{TaskField::Superseded, &StoredTask::superseded}};

StoredTask task_in(const TaskRow& row);
// Sets all of the row but its seq, id, attempt, state and kind.
void store_in(TaskRow& row, const StoredTask& task);

}  // namespace rayscope
