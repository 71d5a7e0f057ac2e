#include "archive/runs/archive.h"

#include "archive/history_folder.h"

namespace rayscope {

Result<std::shared_ptr<Archive>> Archive::open(std::string_view url) {
  auto archive = std::make_shared<Archive>();
  archive->url_ = url;
  return archive;
}

Result<std::shared_ptr<Run>> Archive::run(std::string_view name, Deadline) {
  return run_in_file(fmt::format("{}/{}.rayscope", url_, name));
}

Result<std::shared_ptr<Run>> find_run(const std::string& typed, Deadline) {
  TRY_ASSIGN(std::string path, find_recording(typed));
  return run_in_file(std::move(path));
}

}  // namespace rayscope
