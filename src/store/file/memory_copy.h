#pragma once

#include <memory>
#include <string>

#include "store/connection.h"
#include "store/tasks/task_writer.h"

// Copies a store into memory when its disk fails, and merges it back once the disk works again.

namespace rayscope {

// Fills an empty store with what live answers need. Logs, series and the rows of older ended tasks
// are not copied. Returns false, having copied nothing, if the file cannot be read.
bool copy_into_memory(const std::string& path, Connection& memory);

// Adds to `file` all that has happened in `memory` since it was copied. `file` must not have
// changed meanwhile, and must be in a transaction.
void merge_into_file(Connection& memory, Connection& file, TaskWriter& file_tasks);

}  // namespace rayscope
