#pragma once

namespace rayscope {

class Connection;

// REGEXP, and the functions that turn a task's packed columns into Ray's JSON.
void add_sql_functions(Connection& connection);

}  // namespace rayscope
