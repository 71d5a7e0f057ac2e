#include "archive/replica/cache_entry.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <thread>

#include "archive/replica/cache_folder.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kUsualCacheBytes = 4LL << 30U;
constexpr std::int64_t kSmallestCacheBytes = 1'000'000;
// Each new copy looks at all the others.
constexpr std::size_t kMostCopies = 200;
constexpr int kTriesAgainstEviction = 5;

FileDescriptor open_cache_folder(const fs::path& folder) {
  return FileDescriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool remove_unless_in_use(const fs::path& folder) {
  const FileDescriptor lock = open_cache_folder(folder);
  if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return false;
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return true;
}

std::int64_t bytes_in_folder(const fs::path& folder) {
  std::int64_t bytes = 0;
  std::error_code gone;
  for (const auto& file : fs::directory_iterator(folder, gone)) {
    const std::uintmax_t size = file.file_size(gone);
    if (!gone) bytes += static_cast<std::int64_t>(size);
  }
  return bytes;
}

}  // namespace

Result<CacheEntry> CacheEntry::open(std::string_view run_url) {
  TRY_ASSIGN(const std::int64_t max_bytes,
             size_setting("RAYSCOPE_ARCHIVE_CACHE_SIZE", kUsualCacheBytes));
  if (max_bytes < kSmallestCacheBytes)
    return invalid("RAYSCOPE_ARCHIVE_CACHE_SIZE must be at least 1MB.");
  TRY_ASSIGN(const std::string cache, archive_cache_folder());
  const std::string folder = fmt::format("{}/runs/{:016x}", cache, stable_hash(run_url));
  for (int tries = 0; tries < kTriesAgainstEviction; ++tries) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) return fail(ErrorKind::Internal, "cannot make {}: {}", folder, error.message());
    FileDescriptor in_use = open_cache_folder(folder);
    // The time says when it was last used. It cannot be set if the folder was evicted meanwhile.
    if (in_use && flock(in_use.get(), LOCK_SH) == 0 &&
        utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) == 0)
      return CacheEntry(folder, std::move(in_use), max_bytes);
  }
  return fail(ErrorKind::Internal, "cannot use {}: {}", folder, errno_text());
}

Result<FileDescriptor> CacheEntry::lock_to_write(Deadline deadline) const {
  FileDescriptor lock(::open((folder_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  while (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      return fail(ErrorKind::Internal, "cannot use {}: {}", folder_, errno_text());
    if (Clock::now() > deadline)
      return fail(ErrorKind::Timeout, "another process is still downloading it. Try again.");
    std::this_thread::sleep_for(10ms);
  }
  return lock;
}

void CacheEntry::make_room(std::int64_t more_bytes) const {
  const fs::path own = folder_;
  std::vector<std::pair<fs::file_time_type, fs::path>> others;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(own.parent_path(), ignored)) {
    if (entry.path() != own) others.emplace_back(entry.last_write_time(ignored), entry.path());
  }
  std::ranges::sort(others, std::greater());
  std::int64_t total = bytes_in_folder(own) + more_bytes;
  std::size_t copies = 1;
  for (const auto& [used, folder] : others) {
    const std::int64_t bytes = bytes_in_folder(folder);
    const bool fits = total + bytes <= max_bytes_ && copies < kMostCopies;
    if (!fits && remove_unless_in_use(folder)) continue;
    total += bytes;
    ++copies;
  }
}

}  // namespace rayscope
