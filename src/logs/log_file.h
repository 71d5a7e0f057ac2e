#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"
#include "base/result.h"

namespace rayscope {

// The unit in which logs are read, so that memory does not grow with a file's size.
constexpr std::int64_t kLogBlockBytes = 64 << 10;

// Stays the same when a file is renamed.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

// An open regular file that another process may be appending to, or truncating.
class LogFile {
 public:
  LogFile(FileDescriptor descriptor, FileId id) : descriptor_(std::move(descriptor)), id_(id) {}

  FileId id() const { return id_; }
  std::int64_t size() const;
  std::int64_t modified_ns() const;

  // Shorter than `count` only at the end of the file.
  Result<std::string> read(std::int64_t offset, std::int64_t count) const;
  // Gives `take` the bytes from `start` up to `end`, or to the end of the file, in blocks.
  Status copy(std::int64_t start, std::int64_t end,
              const std::function<Status(std::string_view)>& take) const;
  // Where the last `lines` lines before `end` start, but not before `floor`. An unfinished last
  // line counts as one.
  Result<std::int64_t> start_of_last_lines(std::int64_t lines, std::int64_t floor,
                                           std::int64_t end) const;

 private:
  FileDescriptor descriptor_;
  FileId id_;
};

}  // namespace rayscope
