#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/task.h"
#include "store/blocks/packed_column.h"

namespace rayscope {

// Tasks are numbered by `seq`, in the order in which the store first heard of them. A stripe is a
// run of this many numbers, and a segment is a run of stripes. Recordings depend on both sizes.
inline constexpr std::int64_t kTasksPerStripe = 1024;
inline constexpr std::int64_t kStripesPerSegment = 64;

// Each block holds tasks of one kind, so that a query or a deletion can pass over the other kinds.
// Recordings store these numbers.
enum class TaskKind : std::uint8_t {
  Queued = 0,   // live, and still with its owner
  Started = 1,  // live in any other state
  Finished = 2,
  FinishedRetry = 3,  // finished, and its task has other attempts
  Abandoned = 4,      // FAILED only because it was cancelled, or its job ended
  Failed = 5,
  Retried = 6,  // failed, and a later attempt followed
  Unknown = 7,  // its worker dropped the events that would tell
};

// A set of kinds, as bits.
using TaskKinds = unsigned;
template <typename... Kinds>
constexpr TaskKinds kinds(Kinds... each) {
  return (... | (1U << static_cast<unsigned>(each)));
}
inline constexpr unsigned kTaskKindCount = static_cast<unsigned>(TaskKind::Unknown) + 1;
inline constexpr TaskKinds kEveryKind = (1U << kTaskKindCount) - 1;
inline constexpr TaskKinds kLiveKinds = kinds(TaskKind::Queued, TaskKind::Started);
inline constexpr TaskKinds kFinishedKinds = kinds(TaskKind::Finished, TaskKind::FinishedRetry);
inline constexpr TaskKinds kFailureKinds = kinds(TaskKind::Failed, TaskKind::Retried);
inline constexpr TaskKinds kFailedKinds = kFailureKinds | kinds(TaskKind::Abandoned);
inline constexpr TaskKinds kEndedKinds = kFinishedKinds | kFailedKinds;

// The integers that describe a task. A text is its id in the strings table. Blocks know their
// columns by name, so this order means nothing to a recording.
struct TaskField {
  enum Field : std::uint8_t {
    Seq,
    IdHead,  // the three words of a TaskId
    IdMiddle,
    IdTail,
    Attempt,
    State,
    Live,
    Pushed,
    Inferred,
    Dropped,
    Followed,
    Superseded,
    FirstText,
    FirstNumber = FirstText + TaskText::kColumns.size(),
    FirstTransition = FirstNumber + TaskNumber::kColumns.size(),
    // The rest are computed from those before.
    End = FirstTransition + kTaskStateNames.size(),
    Duration,
    Age,
    ShownState,  // INTERRUPTED for a live task of a recording that has ended
    Retried,
  };
  static constexpr std::size_t kStored = End;

  static constexpr Field of(TaskText::Field text) { return offset(FirstText, text); }
  static constexpr Field of(TaskNumber::Field number) { return offset(FirstNumber, number); }
  static constexpr Field entry_into(std::size_t state) { return offset(FirstTransition, state); }
  static constexpr Field offset(Field first, std::size_t by) {
    return static_cast<Field>(static_cast<std::size_t>(first) + by);
  }

  static bool is_text(Field field) {
    return field == State || field == ShownState || (field >= FirstText && field < FirstNumber);
  }
  // The name of a stored field.
  static std::string_view name_of(std::size_t field);
  // The field that has the values of a column of the catalog, if there is one.
  static std::optional<Field> of_column(std::string_view column);
};

// The 24 bytes of a task's id, as words that sort as the bytes do.
struct TaskId {
  std::array<std::int64_t, 3> words{};

  // Nothing if there are not 24 bytes.
  static std::optional<TaskId> of(std::string_view bytes);
  std::string bytes() const;
  std::uint64_t hash() const;

  auto operator<=>(const TaskId&) const = default;
};

// One attempt as a block stores it.
struct TaskRow {
  std::array<std::int64_t, TaskField::kStored> values{};  // kNull where it has none
  std::string spans;                                      // packed
  TaskKind kind = TaskKind::Queued;

  std::int64_t operator[](TaskField::Field field) const { return values[field]; }
  bool operator==(const TaskRow&) const = default;
};

inline TaskRow new_row(std::int64_t seq, const TaskId& id, std::int64_t attempt) {
  TaskRow row;
  row.values[TaskField::Seq] = seq;
  std::ranges::copy(id.words, &row.values[TaskField::IdHead]);
  row.values[TaskField::Attempt] = attempt;
  return row;
}

// These read a TaskRow, or anything else that has its operator[].

template <typename Task>
TaskId id_of(const Task& task) {
  return {{task[TaskField::IdHead], task[TaskField::IdMiddle], task[TaskField::IdTail]}};
}

template <typename Task>
std::int64_t value_or_zero(const Task& task, TaskField::Field field) {
  const std::int64_t value = task[field];
  return value == kNull ? 0 : value;
}

template <typename Task>
Transitions transitions_of(const Task& task) {
  Transitions transitions{};
  for (std::size_t state = 0; state < transitions.size(); ++state)
    transitions[state] = value_or_zero(task, TaskField::entry_into(state));
  return transitions;
}

template <typename Task>
bool was_retried(const Task& task) {
  return task[TaskField::Followed] == 1 && task[TaskField::of(TaskText::ErrorType)] != kNull;
}

// kNull if it has not ended.
template <typename Task>
std::int64_t end_of(const Task& task) {
  const std::int64_t failed = task[TaskField::entry_into(kFailed)];
  return failed != kNull ? failed : task[TaskField::entry_into(kFinished)];
}

}  // namespace rayscope
