#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Bounds task_counts, which would otherwise keep a row and a text for every name that a task ever
// had. Counts of deleted tasks are folded together: first their names go, and if that is not
// enough, their functions and jobs too. Counts by type, state and error type stay exact.

namespace rayscope {

class Connection;

// Stands for the names and functions that were folded.
inline constexpr std::string_view kOtherTasks = "(other tasks)";

// If the counts of deleted tasks take more than `max_bytes`, folds the smallest, and returns true.
bool fold_task_counts(Connection& connection, std::int64_t max_bytes);

// Moves the `retired` numbers of the matching counts to kOtherTasks. With `wholly`, the function
// and the job are dropped as well as the name.
void fold_task_counts_where(Connection& connection, const std::string& condition, bool wholly);

// The fact that counts the tasks which format 1 had deleted. It kept their counts but not their
// times.
inline constexpr const char* kUntimedTasksFact = "tasks_retired_without_times";
std::int64_t count_untimed_tasks(Connection& connection);

struct FoldedTasks {
  std::int64_t without_name = 0;
  std::int64_t without_function_and_job = 0;  // a subset of without_name
};
FoldedTasks count_folded_tasks(Connection& connection);

}  // namespace rayscope
