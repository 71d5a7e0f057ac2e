#pragma once

#include "state/state_service.h"

namespace rayscope {

// What a run's head knows of its upload.
struct UploadProgress {
  std::int64_t size_bytes = 0;  // of the run's objects in the archive
  // The last segment after which the run can be opened. 0 until there is one.
  std::int64_t last_segment = 0;
  bool is_finished = false;  // the recording has ended, and all of it is there
};

// The content of a run's object under runs/. On a live cluster this reads only what is stored, and
// is cheap enough to call every few seconds.
Result<std::string> stored_run_summary(StateService& state, const UploadProgress& upload,
                                       Deadline deadline);
// Reads that part of it back.
Result<UploadProgress> upload_progress_in(std::string_view stored);

}  // namespace rayscope
