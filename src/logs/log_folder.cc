#include "logs/log_folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>
#include <span>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxPatternParts = 64;

// Whether `path`, with every link followed, is `root` or lies below it.
bool lies_in(const fs::path& root, const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return !error &&
         std::mismatch(root.begin(), root.end(), real.begin(), real.end()).first == root.end();
}

Result<fs::path> real_root(const std::string& path) {
  std::error_code error;
  fs::path root = fs::canonical(path, error);
  if (error) return fail(ErrorKind::NotFound, "cannot open {}: {}", path, error.message());
  return root;
}

class Search {
 public:
  Search(fs::path root, bool only_folders, std::size_t max_entries)
      : root_(std::move(root)), only_folders_(only_folders), entries_left_(max_entries) {}

  // `folder` is empty or ends in "/".
  Status match(const std::string& folder, std::span<const std::string> parts) {
    if (parts.empty()) {
      found_.insert(folder.empty() ? "./" : folder);
      return {};
    }
    const bool any_depth = parts[0] == "**";
    if (any_depth) TRY(match(folder, parts.subspan(1)));
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (entries_left_-- == 0) {
        return fail(ErrorKind::Overloaded, "too many files to search; use a narrower pattern");
      }
      const std::string name = entry->path().filename();
      if (fnmatch(parts[0].c_str(), name.c_str(), FNM_NOESCAPE) != 0) continue;
      std::error_code vanished;
      // `**` does not follow symbolic links, because they may form a cycle.
      if (entry->is_symlink(vanished) && (any_depth || !lies_in(root_, entry->path()))) continue;
      if (entry->is_directory(vanished)) {
        TRY(match(folder + name + "/", any_depth ? parts : parts.subspan(1)));
      } else if (parts.size() == 1 && !any_depth && !only_folders_) {
        found_.insert(folder + name);
      }
    }
    return {};
  }

  std::vector<std::string> found() const { return {found_.begin(), found_.end()}; }

 private:
  fs::path root_;
  bool only_folders_;
  std::size_t entries_left_;
  std::set<std::string> found_;
};

}  // namespace

Result<LogFile> LogFolder::open(std::string_view name) const {
  TRY_ASSIGN(const fs::path root, real_root(path_));
  const auto missing = [&] {
    return fail(ErrorKind::NotFound, "there is no file {} in the log folder {}", quote(name),
                path_);
  };
  if (name.find('\0') != std::string_view::npos) return missing();
  // O_PATH pins the file without opening it for reading. The checks and the real open both use this
  // handle, so swapping a link between them cannot lead outside the folder.
  const FileDescriptor handle(::open((root / name).c_str(), O_PATH | O_CLOEXEC));
  if (!handle && (errno == EMFILE || errno == ENFILE)) {
    return fail(ErrorKind::Overloaded, "cannot open {}: {}", quote(name), errno_text());
  }
  const std::string held = fmt::format("/proc/self/fd/{}", handle.get());
  std::error_code error;
  const std::string real = fs::read_symlink(held, error);
  struct stat status{};
  if (error || !real.starts_with((root / "").string()) || fstat(handle.get(), &status) != 0 ||
      !S_ISREG(status.st_mode)) {
    return missing();
  }
  FileDescriptor file(::open(held.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail(ErrorKind::Unavailable, "cannot open {}: {}", quote(name), errno_text());
  return LogFile(std::move(file), {status.st_dev, status.st_ino});
}

Result<std::vector<std::string>> LogFolder::find(std::string_view pattern,
                                                 std::size_t max_entries) const {
  std::vector<std::string> parts;
  bool escapes = pattern.starts_with('/') || pattern.find('\0') != std::string_view::npos;
  for (const std::string_view part : split(pattern, '/')) {
    escapes = escapes || part == "..";
    const bool repeats = part == "**" && !parts.empty() && parts.back() == part;
    if (!part.empty() && part != "." && !repeats) parts.emplace_back(part);
  }
  if (escapes || parts.empty() || parts.size() > kMaxPatternParts) {
    return invalid("{} is not a pattern for files in the log folder, such as 'worker-*.out'",
                   quote(pattern));
  }
  TRY_ASSIGN(fs::path root, real_root(path_));
  Search search(std::move(root), pattern.ends_with('/'), max_entries);
  TRY(search.match("", parts));
  return search.found();
}

}  // namespace rayscope
