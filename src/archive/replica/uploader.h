#pragma once

#include "archive/objects/object_store.h"

namespace rayscope {

struct UploadedRun {
  std::string url;
  std::int64_t size_bytes = 0;
  bool was_there = false;  // the archive had all of it already
};

// Puts a recording that no server is writing into the archive. It never replaces a later state of
// the same run.
Result<UploadedRun> upload_recording(const std::string& path, const Objects& archive);

}  // namespace rayscope
