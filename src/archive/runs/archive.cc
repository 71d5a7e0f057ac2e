#include "archive/runs/archive.h"

#include "archive/history_folder.h"

namespace rayscope {

Result<std::shared_ptr<Archive>> Archive::open(std::string_view) {
  return Error{ErrorKind::Unsupported, "this build cannot list an archive."};
}

Result<std::shared_ptr<Run>> find_run(const std::string& typed, Deadline) {
  TRY_ASSIGN(std::string path, find_recording(typed));
  return run_in_file(std::move(path));
}

}  // namespace rayscope
