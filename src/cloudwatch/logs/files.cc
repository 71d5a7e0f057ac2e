#include "cloudwatch/logs/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/counters.h"
#include "base/format.h"
#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxEntries = 500'000;

LossCounter cut_scans("cloudwatch_log_scans_cut", "Searches for log files that met too many.");

bool matches(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

bool matches_rotated(const std::string& glob, const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return matches(glob, name) || (dot != std::string::npos && parse_int(name.substr(dot + 1)) &&
                                 matches(glob, name.substr(0, dot)));
}

struct Search {
  // `folder` ends in a slash.
  void walk(const std::string& folder, const std::string& glob) {
    const std::string first = glob.substr(0, glob.find('/'));
    const bool is_deep = first.find("**") != std::string::npos;
    const bool is_last = is_deep || first.size() == glob.size();
    const std::string rest = is_last ? "" : glob.substr(first.size() + 1);
    if (!is_last && first.find_first_of("*?[") == std::string::npos) {
      return walk(folder + first + "/", rest);
    }
    const std::string flat = replace_all(glob, "**/", "");
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end && ++entries <= kMaxEntries; entry.increment(error)) {
      if (!is_deep) entry.disable_recursion_pending();
      const std::string name = entry->path().native().substr(folder.size());
      if (!is_last) {
        if (matches(first, name)) walk(folder + name + "/", rest);
      } else if (matches_rotated(glob, name) || (flat != glob && matches_rotated(flat, name))) {
        if (auto file = inspect_file(entry->path())) found.push_back(*std::move(file));
      }
    }
  }

  std::size_t entries = 0;
  std::vector<FoundFile> found;
};

}  // namespace

std::optional<FoundFile> inspect_file(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
      !S_ISREG(status.stx_mode)) {
    return std::nullopt;
  }
  // A device's number may change at a reboot, so it is used only if there is no creation time.
  const bool has_birth = (status.stx_mask & STATX_BTIME) != 0;
  const std::string origin =
      has_birth ? fmt::format("{}.{}", status.stx_btime.tv_sec, status.stx_btime.tv_nsec)
                : fmt::format("{}:{}", status.stx_dev_major, status.stx_dev_minor);
  return FoundFile{fmt::format("{}.{}", status.stx_ino, origin),
                   path,
                   status.stx_ino,
                   static_cast<std::int64_t>(status.stx_size),
                   status.stx_mtime.tv_sec * 1000 + status.stx_mtime.tv_nsec / 1'000'000,
                   has_birth ? status.stx_btime.tv_sec * 1000 : 0};
}

std::vector<FoundFile> find_files(const std::string& glob) {
  Search search;
  search.walk("/", glob.substr(1));
  if (search.entries > kMaxEntries) cut_scans.add();
  return std::move(search.found);
}

}  // namespace rayscope::cloudwatch
