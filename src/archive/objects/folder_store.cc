#include "archive/objects/folder_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <map>

#include "archive/objects/object_key.h"
#include "archive/objects/object_listing.h"
#include "base/file_descriptor.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::string_view kUnfinishedPrefix = ".unfinished-";
constexpr std::int64_t kLongestWriteMs = 3'600'000;
constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
// Another process may replace a file that is being read, which NFS reports as ESTALE, or may remove
// an empty folder that is about to be written to.
constexpr int kAttemptsAtAFile = 4;

Error file_error() {
  constexpr std::array kLasting{EACCES, EPERM, EROFS, ENOTDIR, EISDIR, ENAMETOOLONG};
  if (errno == ENOENT || errno == ESTALE) return {ErrorKind::NotFound, errno_text()};
  if (errno == ELOOP) return {ErrorKind::Unsupported, "it is a symbolic link"};
  const bool lasts = std::ranges::find(kLasting, errno) != kLasting.end();
  return {lasts ? ErrorKind::Unsupported : ErrorKind::Unavailable, errno_text()};
}

Status checked(int returned) {
  return returned < 0 ? file_error() : Status();
}

Result<FileDescriptor> open_in(int folder, const std::string& name, int flags) {
  FileDescriptor file(openat(folder, name.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) return file_error();
  return file;
}

template <typename T>
bool is_gone(const Result<T>& outcome) {
  return !outcome && outcome.error().kind == ErrorKind::NotFound;
}

std::int64_t modified_ms_of(const struct stat& status) {
  return status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000;
}

// Some network file systems cannot sync a folder, and have no need to.
Status sync_folder(int folder) {
  return fsync(folder) == 0 || errno == EINVAL || errno == ENOTSUP ? Status() : file_error();
}

// The rights that the owner of an archive's root folder has chosen to give its group.
mode_t group_rights(const FileDescriptor& root) {
  struct stat status{};
  const bool is_shared = fstat(root.get(), &status) == 0 && (status.st_mode & S_ISGID) != 0;
  return is_shared ? status.st_mode & S_IRWXG : 0;
}

Status make_folder_in(const FileDescriptor& parent, const std::string& name, mode_t group) {
  if (mkdirat(parent.get(), name.c_str(), S_IRWXU | group) != 0)
    return errno == EEXIST ? Status() : file_error();
  // The umask may have taken some of the rights away.
  if (group != 0) {
    TRY_ASSIGN(const FileDescriptor made, open_in(parent.get(), name, kFolderFlags | O_NOFOLLOW));
    fchmod(made.get(), S_ISGID | S_IRWXU | group);
  }
  return sync_folder(parent.get());
}

std::string no_folder(std::string_view path) {
  return fmt::format("there is no folder {}. Check the path, and its mount", path);
}

// The folder above an archive is never made, since a missing one may be a volume that is not
// mounted. Nor is that NotFound, which would say that the archive lacks an object.
Result<FileDescriptor> open_above_root(const std::filesystem::path& root) {
  auto folder = open_in(AT_FDCWD, root.parent_path(), kFolderFlags);
  if (!is_gone(folder)) return folder;
  return Error{ErrorKind::Unsupported, no_folder(root.parent_path().native())};
}

// NotFound means that nothing has been written to the archive yet.
Result<FileDescriptor> open_root(const std::string& root) {
  if (auto folder = open_in(AT_FDCWD, root, kFolderFlags); !is_gone(folder)) return folder;
  TRY(open_above_root(root));
  return Error{ErrorKind::NotFound, no_folder(root)};
}

Result<FileDescriptor> open_or_make_root(const std::filesystem::path& root) {
  if (auto folder = open_in(AT_FDCWD, root, kFolderFlags); !is_gone(folder)) return folder;
  TRY_ASSIGN(const FileDescriptor parent, open_above_root(root));
  TRY(make_folder_in(parent, root.filename(), group_rights(parent)));
  return open_in(AT_FDCWD, root, kFolderFlags);
}

// With `group_of_new`, this makes the folders that are missing.
Result<FileDescriptor> descend(FileDescriptor folder, std::string_view path,
                               std::optional<mode_t> group_of_new = {}) {
  if (path.empty()) return folder;
  for (const std::string_view part : split(path, '/')) {
    const std::string name(part);
    auto below = open_in(folder.get(), name, kFolderFlags | O_NOFOLLOW);
    if (is_gone(below) && group_of_new) {
      TRY(make_folder_in(folder, name, *group_of_new));
      below = open_in(folder.get(), name, kFolderFlags | O_NOFOLLOW);
    }
    TRY_ASSIGN(folder, std::move(below));
  }
  return folder;
}

Status for_each_name(const FileDescriptor& folder,
                     const std::function<Status(const std::string&)>& visit) {
  const int descriptor = openat(folder.get(), ".", kFolderFlags);
  TRY(checked(descriptor));
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(fdopendir(descriptor), closedir);
  if (!entries) {
    const FileDescriptor unused(descriptor);
    return file_error();
  }
  while (true) {
    errno = 0;
    const dirent* entry = readdir(entries.get());
    if (entry == nullptr) return errno == 0 ? Status() : file_error();
    if (is_object_key(entry->d_name)) TRY(visit(entry->d_name));
  }
}

Status write_and_sync(const FileDescriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return file_error();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return checked(fsync(file.get()));
}

Result<std::string> read_object_file(const FileDescriptor& file) {
  struct stat status{};
  TRY(checked(fstat(file.get(), &status)));
  if (!S_ISREG(status.st_mode)) return invalid("it is not a plain file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > kMaxObjectBytes) return invalid("it is larger than {} bytes", kMaxObjectBytes);
  std::string bytes(size, '\0');
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t count = read(file.get(), &bytes[filled], size - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return file_error();
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

// Deletes what killed writers have left. Where no object remains, that is any unfinished file: a
// writer that is alive starts again. Returns whether no object remains.
bool sweep_unfinished(const FileDescriptor& folder) {
  std::vector<std::string> unfinished;
  bool has_objects = false;
  const Status listed = for_each_name(folder, [&](const std::string& name) -> Status {
    if (name.starts_with(kUnfinishedPrefix)) {
      unfinished.push_back(name);
    } else {
      has_objects = true;
    }
    return {};
  });
  if (!listed) return false;
  for (const std::string& name : unfinished) {
    struct stat status{};
    if (fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!has_objects || modified_ms_of(status) < unix_ms() - kLongestWriteMs)
      unlinkat(folder.get(), name.c_str(), 0);
  }
  return !has_objects;
}

// A call to the file system cannot be given up, so the deadlines are not used.
class FolderStore final : public ObjectStore {
 public:
  explicit FolderStore(std::string root) : root_(std::move(root)) {}

  const std::string& url() const override { return root_; }

  Status put(std::string_view key, std::string_view bytes, Deadline) const override {
    TRY(check_object_key(key));
    if (bytes.size() > kMaxObjectBytes)
      return failure("write", key, invalid("it is larger than {} bytes", kMaxObjectBytes));
    Status written = write_once(key, bytes);
    for (int attempt = 1; is_gone(written) && attempt < kAttemptsAtAFile; ++attempt)
      written = write_once(key, bytes);
    if (written) return {};
    const Error& cause = written.error();
    return failure("write", key,
                   is_gone(written) ? Error{ErrorKind::Unavailable, cause.message} : cause);
  }

  Result<std::string> get(std::string_view key, Deadline) const override {
    TRY(check_object_key(key));
    auto bytes = read_once(key);
    for (int attempt = 1; is_gone(bytes) && attempt < kAttemptsAtAFile; ++attempt)
      bytes = read_once(key);
    if (bytes) return bytes;
    return failure("read", key, bytes.error());
  }

  Result<ObjectListing> list(std::string_view prefix, Deadline) const override {
    const std::string_view path = folder_of_key(prefix);
    if (prefix.find('/') != std::string_view::npos) TRY(check_object_key(path));
    auto root = open_in(AT_FDCWD, root_, kFolderFlags);
    if (is_gone(root)) return fail(ErrorKind::NotFound, "{}.", no_folder(root_));
    const auto folder = root ? descend(*std::move(root), path) : root.error();
    auto listing = folder ? list_folder(*folder, prefix) : folder.error();
    if (is_gone(listing)) return ObjectListing();
    if (listing || listing.error().kind == ErrorKind::Overloaded) return listing;
    return failure("list", prefix, listing.error());
  }

  Status remove(std::span<const std::string> keys, Deadline) const override {
    std::map<std::string_view, std::vector<std::string_view>> keys_by_folder;
    for (const std::string& key : keys) {
      TRY(check_object_key(key));
      keys_by_folder[folder_of_key(key)].emplace_back(key);
    }
    for (const auto& [path, its_keys] : keys_by_folder) TRY(remove_from(path, its_keys));
    return {};
  }

 private:
  Error failure(std::string_view verb, std::string_view key, const Error& cause) const {
    return fail(cause.kind, "cannot {} {}/{}: {}.", verb, root_, key, cause.message);
  }

  Result<FileDescriptor> open_below_root(std::string_view path) const {
    TRY_ASSIGN(FileDescriptor root, open_root(root_));
    return descend(std::move(root), path);
  }

  Status write_once(std::string_view key, std::string_view bytes) const {
    TRY_ASSIGN(FileDescriptor root, open_or_make_root(root_));
    const mode_t group = group_rights(root);
    TRY_ASSIGN(const FileDescriptor folder, descend(std::move(root), folder_of_key(key), group));
    const std::string unfinished = std::string(kUnfinishedPrefix) + random_hex(8);
    const std::string name(name_of_key(key));
    const auto write_and_rename = [&]() -> Status {
      {
        TRY_ASSIGN(const FileDescriptor file,
                   open_in(folder.get(), unfinished, O_WRONLY | O_CREAT | O_EXCL));
        if (group != 0) fchmod(file.get(), S_IRUSR | S_IWUSR | (group & (S_IRGRP | S_IWGRP)));
        TRY(write_and_sync(file, bytes));
      }
      return checked(renameat(folder.get(), unfinished.c_str(), folder.get(), name.c_str()));
    };
    if (const Status written = write_and_rename(); !written) {
      unlinkat(folder.get(), unfinished.c_str(), 0);
      return written.error();
    }
    return sync_folder(folder.get());
  }

  Result<std::string> read_once(std::string_view key) const {
    TRY_ASSIGN(const FileDescriptor folder, open_below_root(folder_of_key(key)));
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    TRY_ASSIGN(const FileDescriptor file, open_in(folder.get(), std::string(name_of_key(key)),
                                                  O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
    return read_object_file(file);
  }

  Result<ObjectListing> list_folder(const FileDescriptor& folder, std::string_view prefix) const {
    const std::string_view name_start = name_of_key(prefix);
    const std::string key_start(prefix.substr(0, prefix.size() - name_start.size()));
    const std::string place = fmt::format("{}/{}", root_, prefix);
    ObjectListing listing;
    TRY(for_each_name(folder, [&](const std::string& name) -> Status {
      if (!name.starts_with(name_start) || name.starts_with(kUnfinishedPrefix)) return {};
      struct stat status{};
      const Status found =
          checked(fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW));
      if (!found) return is_gone(found) ? Status() : found;
      if (S_ISDIR(status.st_mode)) listing.folders.push_back(key_start + name + '/');
      if (S_ISREG(status.st_mode)) {
        listing.objects.push_back({key_start + name, status.st_size, modified_ms_of(status),
                                   fmt::format("{:x}-{:x}-{:x}.{:x}", status.st_ino, status.st_size,
                                               status.st_mtim.tv_sec, status.st_mtim.tv_nsec)});
      }
      return check_listing_size(listing, place);
    }));
    sort_listing(listing);
    return listing;
  }

  Status remove_from(std::string_view path, std::span<const std::string_view> keys) const {
    const auto folder = open_below_root(path);
    if (is_gone(folder)) return {};
    if (!folder) return failure("delete", keys.front(), folder.error());
    for (const std::string_view key : keys) {
      const std::string name(name_of_key(key));
      const Status removed = checked(unlinkat(folder->get(), name.c_str(), 0));
      if (!removed && !is_gone(removed)) return failure("delete", key, removed.error());
    }
    tidy(path, *folder);
    return {};
  }

  // The folders at the top are shared by all runs. They stay, and are too large to sweep each time.
  void tidy(std::string_view path, const FileDescriptor& folder) const {
    if (folder_of_key(path).empty()) {
      if (!path.empty() && !has_swept_top_.exchange(true)) sweep_unfinished(folder);
    } else if (sweep_unfinished(folder)) {
      if (const auto parent = open_below_root(folder_of_key(path)))
        unlinkat(parent->get(), std::string(name_of_key(path)).c_str(), AT_REMOVEDIR);
    }
  }

  const std::string root_;
  mutable std::atomic<bool> has_swept_top_ = false;
};

}  // namespace

Objects make_folder_store(std::string root) {
  return std::make_shared<FolderStore>(std::move(root));
}

}  // namespace rayscope
