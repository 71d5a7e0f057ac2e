#include "agent/process/agent_log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <tuple>

#include "base/file_descriptor.h"

namespace rayscope {
namespace {

constexpr std::int64_t kDefaultMaxBytes = 512LL << 20U;

void redirect(int stream, const std::string& path) {
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (file) ::dup2(file.get(), stream);
}

}  // namespace

AgentLog::AgentLog(const AgentOptions& options)
    : out_path_(options.stdout_path),
      log_path_(options.log_file_name.empty() ? "" : options.log_dir + "/" + options.log_file_name),
      max_bytes_(options.log_rotate_bytes > 0 ? options.log_rotate_bytes : kDefaultMaxBytes),
      backups_(options.log_backup_count) {
  redirect(STDOUT_FILENO, out_path_);
  redirect(STDERR_FILENO, log_path_);
}

void AgentLog::keep_bounded() const {
  rotate_if_full(STDOUT_FILENO, out_path_);
  rotate_if_full(STDERR_FILENO, log_path_);
}

void AgentLog::rotate_if_full(int stream, const std::string& path) const {
  struct stat file{};
  if (path.empty() || ::fstat(stream, &file) != 0 || file.st_size < max_bytes_) return;
  const auto name = [&](int age) { return age == 0 ? path : fmt::format("{}.{}", path, age); };
  // Older backups may be missing, so failures are expected.
  std::ignore = std::remove(name(backups_).c_str());
  for (int age = backups_; age > 0; --age) {
    std::ignore = std::rename(name(age - 1).c_str(), name(age).c_str());
  }
  redirect(stream, path);
}

}  // namespace rayscope
