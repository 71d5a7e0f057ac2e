#include "archive/runs/run_summary.h"

namespace rayscope {

Result<std::string> stored_run_summary(StateService&, const UploadProgress&, Deadline) {
  return std::string("{}");
}

Result<UploadProgress> upload_progress_in(std::string_view) {
  return UploadProgress();
}

}  // namespace rayscope
