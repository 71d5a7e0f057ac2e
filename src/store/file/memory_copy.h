#pragma once

#include <memory>
#include <string>

#include "store/connection.h"

// How a store goes on in memory while its disk is full, and how it comes back.

namespace rayscope {

// Fills an empty store with what live answers need. Logs, series and older ended tasks stay behind,
// but for their counts. False, having copied nothing, if the file cannot be read.
bool copy_into_memory(const std::string& path, Connection& memory);

// Adds to `file` all that has happened in `memory` since it was copied. `file` must not have
// changed meanwhile, and must be in a transaction.
void merge_into_file(Connection& memory, Connection& file);

}  // namespace rayscope
