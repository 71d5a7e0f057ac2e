#pragma once

#include <filesystem>
#include <memory>

#include "base/file_descriptor.h"
#include "base/result.h"

namespace rayscope {

// A private folder under a local TMPDIR for a store that is not a recording. It is deleted with
// this object, or, after a kill, when the next one is made.
class StoreFolder {
 public:
  static Result<std::unique_ptr<StoreFolder>> make();
  StoreFolder(std::filesystem::path path, FileDescriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}
  ~StoreFolder() { remove(); }

  void remove() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  FileDescriptor lock_;
};

}  // namespace rayscope
