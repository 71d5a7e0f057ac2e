#pragma once

#include "model/query.h"
#include "store/blocks/task_filter.h"

namespace rayscope {

class Connection;

// The filter for the tasks that users see. It agrees with visible_rows().
TaskFilter visible_tasks();

// Adds a query's filter to `tasks`, and returns true, if a scan of blocks can apply it. A filter on
// a column that SQL computes, or on a part of a JSON object, is left to SQL.
bool add_task_condition(Connection& connection, const Filter& filter, TaskFilter& tasks);

}  // namespace rayscope
