#pragma once

#include "store/store.h"

// Lets another process read a store that is in this one's memory.
namespace rayscope {

// An anonymous file with the store's present content. None if the store has a file of its own.
Result<FileDescriptor> copy_if_in_memory(Store& store, Deadline deadline);

// The file stays mapped until the process ends.
Result<std::unique_ptr<Store>> open_copy(const std::string& path);

}  // namespace rayscope
