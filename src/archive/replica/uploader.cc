#include "archive/replica/uploader.h"

namespace rayscope {

Result<UploadedRun> upload_recording(const std::string& path, const Objects&) {
  return invalid("cannot upload {}.", path);
}

}  // namespace rayscope
