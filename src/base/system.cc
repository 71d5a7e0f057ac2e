#include "base/system.h"

#include <fcntl.h>
#include <jemalloc/jemalloc.h>
#include <nss.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "base/file_descriptor.h"
#include "base/text.h"
#include "base/units.h"

// Only the product is linked with jemalloc, because sanitizers bring their own allocator.
#pragma weak mallctl

namespace rayscope {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  return signals;
}

}  // namespace

std::optional<std::string> env(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool env_flag(const char* name) {
  return parse_bool(env(name).value_or("")).value_or(false);
}

std::string errno_text() {
  return std::generic_category().message(errno);
}

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 16384> buffer;
  while (file) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) break;
    content.append(buffer.data(), count);
    if (content.size() > max_bytes) return invalid("{} is larger than {} bytes", path, max_bytes);
  }
  const ErrorKind kind = errno == ENOENT ? ErrorKind::NotFound : ErrorKind::Unavailable;
  return fail(kind, "cannot read {}: {}", path, errno_text());
}

std::chrono::nanoseconds thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

void prepare_process() {
  // The other name services are shared libraries of the host, which a static binary cannot load.
  __nss_configure_lookup("hosts", "files dns");
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void release_free_memory() {
  static const std::string kPurge = fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL);
  if (mallctl != nullptr) mallctl(kPurge.c_str(), nullptr, nullptr, nullptr, 0);
}

void block_stop_signals() {
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

int wait_for_stop_signal() {
  const sigset_t signals = stop_signals();
  int received = 0;
  sigwait(&signals, &received);
  return received;
}

Result<std::int64_t> size_setting(const char* name, std::int64_t fallback) {
  const auto text = env(name);
  if (!text) return fallback;
  const auto bytes = parse_size_bytes(trim(*text));
  if (bytes && *bytes >= 0 && *bytes < 1e18) return static_cast<std::int64_t>(*bytes);
  return invalid("{} takes a size such as 500MB or 2GiB, not {}.", name, quote(*text));
}

Result<bool> flag_setting(const char* name, bool fallback) {
  const auto text = env(name);
  if (!text) return fallback;
  if (const auto flag = parse_bool(trim(*text))) return *flag;
  return invalid("{} takes 1 or 0, not {}.", name, quote(*text));
}

}  // namespace rayscope
