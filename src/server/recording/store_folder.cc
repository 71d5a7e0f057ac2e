#include "server/recording/store_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/system.h"
#include "store/file/network_disk.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "rayscope-store-";

// Locks only a folder that this user owns, and never follows a link.
FileDescriptor lock_folder(const fs::path& path) {
  FileDescriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  const bool locked = folder && fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
                      flock(folder.get(), LOCK_EX | LOCK_NB) == 0;
  return locked ? std::move(folder) : FileDescriptor();
}

void remove_abandoned(const fs::path& temp) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(temp, ignored)) {
    // An empty one may be so new that its maker has yet to lock it.
    if (!entry.path().filename().string().starts_with(kPrefix) || fs::is_empty(entry, ignored))
      continue;
    if (const FileDescriptor lock = lock_folder(entry)) fs::remove_all(entry, ignored);
  }
}

}  // namespace

Result<std::unique_ptr<StoreFolder>> StoreFolder::make() {
  const fs::path temp = local_temp_folder("/tmp");
  remove_abandoned(temp);
  std::string path = temp / (std::string(kPrefix) + "XXXXXX");
  if (mkdtemp(path.data()) == nullptr) {
    return fail(ErrorKind::Internal, "cannot make a folder in {}: {}", temp.string(), errno_text());
  }
  return std::make_unique<StoreFolder>(path, lock_folder(path));
}

void StoreFolder::remove() const {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace rayscope
