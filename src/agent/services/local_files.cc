#include "agent/services/local_files.h"

#include <sys/stat.h>

#include <filesystem>

#include "logs/log_folder.h"

namespace rayscope {
namespace {

// Train's workers may keep any number of files among the artifacts.
constexpr std::size_t kMaxEntriesSearched = 200'000;

}  // namespace

std::string LocalFiles::path_of(SessionFolder folder) const {
  return folder == SessionFolder::Artifacts ? artifacts_
                                            : fmt::format("{}/{}", log_dir_, log_subfolder(folder));
}

Result<std::vector<SessionFile>> LocalFiles::list(SessionFolder folder, std::string_view glob) {
  const std::string path = path_of(folder);
  std::vector<SessionFile> files;
  auto names = LogFolder(path).find(glob, kMaxEntriesSearched);
  if (!names)
    return names.error().kind == ErrorKind::NotFound ? Result<std::vector<SessionFile>>(files)
                                                     : names.error();
  for (std::string& name : *names) {
    struct stat status{};
    if (::stat(fmt::format("{}/{}", path, name).c_str(), &status) != 0) continue;
    files.push_back({folder, std::move(name), status.st_size,
                     status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
  }
  return files;
}

Result<std::string> LocalFiles::read(const SessionFile& file, std::int64_t offset,
                                     std::int64_t count) {
  const Result<LogFile> opened = LogFolder(path_of(file.folder)).open(file.name);
  if (!opened)
    return opened.error().kind == ErrorKind::NotFound ? Result<std::string>("") : opened.error();
  return opened->read(offset, std::clamp<std::int64_t>(opened->size() - offset, 0, count));
}

std::map<std::string, std::int64_t> LocalFiles::working_folders() {
  std::map<std::string, std::int64_t> pids;
  std::error_code ignored;
  const std::string root = std::filesystem::canonical(artifacts_, ignored).string() + "/";
  for (const int pid : worker_pids_()) {
    const std::string folder =
        std::filesystem::read_symlink(fmt::format("/proc/{}/cwd", pid), ignored);
    if (folder.starts_with(root)) pids[folder.substr(root.size())] = pid;
  }
  return pids;
}

}  // namespace rayscope
