#pragma once

namespace rayscope {

class Connection;

// Shows the blocks to SQL as the read-only table task_rows, with a row for each attempt. It reads
// every block, unless its hidden column `filter` has a number from Connection::add_task_filter().
void add_task_rows_module(Connection& connection);

}  // namespace rayscope
