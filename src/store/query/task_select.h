#pragma once

#include <functional>

#include "store/blocks/task_block.h"
#include "store/query/where_clause.h"

// Questions about many tasks, answered from their blocks. SQL would take ten times as long.

namespace rayscope {

// Visits the matches in no particular order. This works in every format and with every filter,
// though it is fast only if `where` has a whole TaskFilter.
void visit_tasks(Connection& connection, WhereClause& where,
                 const std::function<void(std::span<const TaskRef>)>& visit);

// A select list over a table called `t` with the columns of task_rows, and the task in such a row.
// The task's kind is not set. There is none if its id is malformed.
std::string whole_task_columns();
std::optional<TaskRow> read_whole_task(const SQLite::Statement& statement);

struct TaskGroup {
  std::vector<std::int64_t> key;
  std::int64_t count = 0;
  std::int64_t first_seq = 0;
};

// Groups the oldest `most_tasks` matches, and lists the groups oldest first. Returns nothing if
// there are too many groups to hold in memory.
std::optional<std::vector<TaskGroup>> group_tasks(Connection& connection, const TaskFilter& filter,
                                                  std::span<const TaskField::Field> by,
                                                  std::size_t most_tasks);

struct RankedTask {
  std::int64_t value = 0;
  std::int64_t seq = 0;
};

// The first `limit` matches in the order of a field. Nulls are last, and ties go newest first.
std::vector<RankedTask> rank_tasks(Connection& connection, const TaskFilter& filter,
                                   TaskField::Field by, bool descending, std::size_t limit);

}  // namespace rayscope
