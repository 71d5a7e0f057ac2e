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
  bool pushed = false;    // whether an agent reported it, and not only the GCS
  bool inferred = false;  // whether its owner is gone, so that any end is our own conclusion
  bool dropped = false;   // whether a worker lost some of its events

  // An index into kTaskStateNames.
  std::size_t state() const;
  // The value of the column `live`.
  std::int64_t liveness() const;
  bool ended() const { return transitions[kFinished] != 0 || transitions[kFailed] != 0; }

  // Repeating or reordering updates gives the same result.
  void merge(const StoredTask& update);

  bool operator==(const StoredTask&) const = default;
};

struct TaskFlag {
  std::string_view name;
  bool StoredTask::* member;
};
inline constexpr std::array kTaskFlags = {TaskFlag{"pushed", &StoredTask::pushed},
                                          TaskFlag{"inferred", &StoredTask::inferred},
                                          TaskFlag{"dropped", &StoredTask::dropped}};

// A column of task_rows that is computed from the task when it is saved, so that queries can use
// it.
struct DerivedTaskColumn {
  std::string_view name;
  std::int64_t (*value_of)(const StoredTask&);
  bool zero_is_null = true;
};
inline constexpr auto kDerivedTaskColumns = std::to_array<DerivedTaskColumn>({
    {"live", [](const StoredTask& task) { return task.liveness(); }, false},
    {"creation_time_ms", [](const StoredTask& task) { return task.transitions[kSubmitted]; }},
    {"start_time_ms", [](const StoredTask& task) { return task.transitions[kRunning]; }},
    {"end_time_ms",
     [](const StoredTask& task) { return task.ended() ? task.transitions[task.state()] : 0; }},
});

}  // namespace rayscope
