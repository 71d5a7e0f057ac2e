#pragma once

#include <string>

#include "base/clock.h"
#include "base/file_descriptor.h"
#include "base/result.h"

namespace rayscope {

// A folder of the cache, for the copy of one run. No process deletes it while this exists.
class CacheEntry {
 public:
  static Result<CacheEntry> open(std::string_view run_url);

  const std::string& folder() const { return folder_; }
  // The size of the whole cache, and so the most that one copy may take.
  std::int64_t max_bytes() const { return max_bytes_; }
  // Only the holder of the result may write in the folder.
  Result<FileDescriptor> lock_to_write(Deadline deadline) const;
  // Deletes the copies that were used longest ago, until there is room for `more_bytes`. It spares
  // those in use.
  void make_room(std::int64_t more_bytes) const;

 private:
  CacheEntry(std::string folder, FileDescriptor in_use, std::int64_t max_bytes)
      : folder_(std::move(folder)), in_use_(std::move(in_use)), max_bytes_(max_bytes) {}

  std::string folder_;
  FileDescriptor in_use_;
  std::int64_t max_bytes_;
};

}  // namespace rayscope
