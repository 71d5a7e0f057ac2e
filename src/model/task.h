#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/task_columns.h"

namespace rayscope {

// The states in the order of a task's life, so the last one that it has reached is its state.
// Recordings do not depend on this order: store/tasks/packing.cc gives each state a fixed code.
inline constexpr auto kTaskStateNames = std::to_array<std::string_view>({
    "NIL",
    "PENDING_ARGS_AVAIL",
    "PENDING_NODE_ASSIGNMENT",
    "PENDING_OBJ_STORE_MEM_AVAIL",
    "PENDING_ARGS_FETCH",
    "SUBMITTED_TO_WORKER",
    "PENDING_ACTOR_TASK_ARGS_FETCH",
    "PENDING_ACTOR_TASK_ORDERING_OR_CONCURRENCY",
    "GETTING_AND_PINNING_ARGS",
    "RUNNING",
    "RUNNING_IN_RAY_GET",
    "RUNNING_IN_RAY_WAIT",
    "FINISHED",
    "FAILED",
});

// The position of a state in kTaskStateNames. An unknown name does not compile.
consteval std::size_t task_state_index(std::string_view name) {
  std::size_t index = 0;
  while (kTaskStateNames.at(index) != name) ++index;
  return index;
}

inline constexpr std::size_t kSubmitted = task_state_index("PENDING_ARGS_AVAIL");
inline constexpr std::size_t kReady = task_state_index("PENDING_NODE_ASSIGNMENT");
inline constexpr std::size_t kSent = task_state_index("SUBMITTED_TO_WORKER");
inline constexpr std::size_t kRunning = task_state_index("RUNNING");
inline constexpr std::size_t kFinished = task_state_index("FINISHED");
inline constexpr std::size_t kFailed = task_state_index("FAILED");

// When each state was entered, in Unix milliseconds; 0 if it was not.
using Transitions = std::array<std::int64_t, kTaskStateNames.size()>;

// The text columns of a task. Many tasks have the same texts, so the store keeps each one once.
struct TaskText {
  enum Field : std::uint8_t { RAYSCOPE_TASK_COLUMNS(RAYSCOPE_FIELD, RAYSCOPE_SKIP, RAYSCOPE_SKIP) };
  // The column's name for each Field.
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {RAYSCOPE_TASK_COLUMNS(RAYSCOPE_NAME, RAYSCOPE_SKIP, RAYSCOPE_SKIP)});
};

// The integer columns of a task.
struct TaskNumber {
  enum Field : std::uint8_t { RAYSCOPE_TASK_COLUMNS(RAYSCOPE_SKIP, RAYSCOPE_FIELD, RAYSCOPE_SKIP) };
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {RAYSCOPE_TASK_COLUMNS(RAYSCOPE_SKIP, RAYSCOPE_NAME, RAYSCOPE_SKIP)});
};
using TaskNumbers = std::array<std::optional<std::int64_t>, TaskNumber::kColumns.size()>;

struct ProfileSpan {
  std::string name;
  std::string extra_json;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

enum class TaskSource : std::uint8_t {
  Gcs,
  Pushed,
  // Our own conclusion that the task died with its worker, node or job. A reported end replaces it.
  Inferred,
  // A worker reported that its buffer had no room for some of the attempt's events.
  Dropped,
};

// Some or all of what is known about one attempt. Updates merge, in any order.
struct TaskUpdate {
  std::string task_id;  // bytes
  std::int32_t attempt = 0;
  TaskSource source = TaskSource::Gcs;
  std::array<std::optional<std::string>, TaskText::kColumns.size()> text;
  TaskNumbers number;
  Transitions transitions{};
  std::vector<ProfileSpan> spans;
};

// The GCS itself fails the unfinished tasks of a dead worker or an ended job, with these messages.
inline bool is_failed_by_the_gcs(std::string_view error_message) {
  return error_message.starts_with("Job finishes (") ||
         error_message.starts_with("Worker running the task (");
}

}  // namespace rayscope
