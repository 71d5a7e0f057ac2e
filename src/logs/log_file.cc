#include "logs/log_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "base/system.h"

namespace rayscope {

std::int64_t LogFile::size() const {
  struct stat status{};
  fstat(descriptor_.get(), &status);
  return status.st_size;
}

std::int64_t LogFile::modified_ns() const {
  struct stat status{};
  fstat(descriptor_.get(), &status);
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

Result<std::string> LogFile::read(std::int64_t offset, std::int64_t count) const {
  std::string bytes(count, '\0');
  std::int64_t done = 0;
  while (done < count) {
    const ssize_t got = pread(descriptor_.get(), bytes.data() + done, count - done, offset + done);
    if (got == 0) break;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return fail(ErrorKind::Unavailable, "cannot read the log: {}", errno_text());
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

Status LogFile::copy(std::int64_t start, std::int64_t end,
                     const std::function<Status(std::string_view)>& take) const {
  // Each block becomes a gRPC message, and larger messages need fewer wake-ups.
  constexpr std::int64_t kCopyBytes = 4 * kLogBlockBytes;
  while (start < end) {
    TRY_ASSIGN(const std::string block, read(start, std::min(kCopyBytes, end - start)));
    if (block.empty()) break;
    TRY(take(block));
    start += std::ssize(block);
  }
  return {};
}

Result<std::int64_t> LogFile::start_of_last_lines(std::int64_t lines, std::int64_t floor,
                                                  std::int64_t end) const {
  if (lines <= 0) return std::max(floor, end);
  // The last byte belongs to the last line, whether or not it is a line break.
  for (std::int64_t stop = end - 1; stop > floor;) {
    const std::int64_t start = std::max(floor, stop - kLogBlockBytes);
    TRY_ASSIGN(const std::string block, read(start, stop - start));
    for (std::int64_t at = std::ssize(block); at > 0; --at) {
      if (block[at - 1] == '\n' && --lines == 0) return start + at;
    }
    stop = start;
  }
  return floor;
}

}  // namespace rayscope
