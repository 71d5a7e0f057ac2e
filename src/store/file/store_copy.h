#pragma once

#include "store/store.h"

// Lets another process read a store that is in this one's memory.
namespace rayscope {

// Copies the store into an anonymous file. The descriptor is empty if the store has its own file.
Result<FileDescriptor> copy_if_in_memory(Store& store, Deadline deadline);

// Opens such a copy. The file stays mapped until the process ends.
Result<std::unique_ptr<Store>> open_copy(const std::string& path);

}  // namespace rayscope
