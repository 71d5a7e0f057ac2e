#pragma once

namespace rayscope {

class Connection;

// REGEXP, the functions that turn a task's packed columns into Ray's JSON, and add_task_times().
void add_sql_functions(Connection& connection);

}  // namespace rayscope
