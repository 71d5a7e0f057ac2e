#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "logs/log_file.h"

namespace rayscope {

// The files below one folder. No name, pattern or link reaches anything outside it.
class LogFolder {
 public:
  // The folder need not exist yet.
  explicit LogFolder(std::string path) : path_(std::move(path)) {}

  // `name` is relative to the folder, or absolute. A name that is missing, outside the folder or
  // not a regular file gives the same NotFound error, which reveals nothing about other files.
  Result<LogFile> open(std::string_view name) const;

  // The relative names that match a glob, sorted; those of folders end in "/". As in Python's
  // pathlib, `*` also matches a leading dot, and `**` is any run of folders.
  // Fails with Overloaded if it would have to look at more than `max_entries`.
  Result<std::vector<std::string>> find(std::string_view pattern,
                                        std::size_t max_entries = 500'000) const;

 private:
  std::string path_;
};

}  // namespace rayscope
