#include "processes/thread_probe.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <charconv>
#include <ctime>
#include <filesystem>

#include "base/clock.h"
#include "base/format.h"
#include "base/text.h"
#include "metrics/host/processes.h"

namespace rayscope {
namespace {

// The words of /proc/PID/syscall: the call's number, six arguments, the stack pointer and the
// program counter.
struct SystemCall {
  std::int64_t number = -1;
  std::array<std::uint64_t, 6> arguments{};
  std::uint64_t stack_pointer = 0;
};

constexpr std::size_t kSystemCallWords = 9;

SystemCall parse_system_call(std::string_view text) {
  const auto words = words_of(text);
  if (words.size() != kSystemCallWords) return {};
  const auto hex_at = [&](std::size_t index) {
    const std::string_view digits = words[index].substr(words[index].find('x') + 1);
    std::uint64_t value = 0;
    std::from_chars(digits.begin(), digits.end(), value, 16);
    return value;
  };
  SystemCall call{.number = parse_int(words[0]).value_or(-1), .stack_pointer = hex_at(7)};
  for (std::size_t i = 0; i < call.arguments.size(); ++i) call.arguments.at(i) = hex_at(i + 1);
  return call;
}

template <typename T>
std::optional<T> read_memory(int pid, std::uint64_t address) {
  T value{};
  const iovec ours{&value, sizeof value};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in the other process
  const iovec theirs{reinterpret_cast<void*>(address), sizeof value};
  return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == sizeof value ? std::optional(value)
                                                                        : std::nullopt;
}

// Python's locks are POSIX semaphores, in which the count of waiters follows the value. That tells
// them from the condition variables on which native libraries wait for their own threads.
bool is_semaphore(int pid, std::uint64_t address) {
  constexpr std::uint32_t kMostWaiters = 10'000;
  const auto words =
      address % 8 == 0 ? read_memory<std::array<std::uint32_t, 3>>(pid, address) : std::nullopt;
  if (!words) return false;
  const auto [value, waiters, is_shared] = *words;
  return value == 0 && waiters > 0 && waiters < kMostWaiters && is_shared == 0;
}

void identify_futex_wait(int pid, const SystemCall& call, ThreadStack& thread) {
  constexpr std::uint32_t kContendedMutex = 2;
  constexpr std::uint64_t kNearStack = 64U << 10U;
  const auto [address, flags, expected, timeout, unused_address, unused_bits] = call.arguments;
  const auto operation = static_cast<std::uint32_t>(flags) & ~std::uint32_t{FUTEX_CLOCK_REALTIME};
  const bool is_lock =
      timeout == 0 && ((operation == FUTEX_WAIT_PRIVATE &&
                        static_cast<std::uint32_t>(expected) == kContendedMutex) ||
                       (operation == FUTEX_WAIT_BITSET_PRIVATE && is_semaphore(pid, address)));
  thread.wait = is_lock ? ThreadWait::Lock : ThreadWait::Signal;
  // From Python 3.13 on, a thread may wait on its own stack, which does not say for which lock.
  if (is_lock && address - call.stack_pointer > kNearStack)
    thread.wait_object = fmt::format("{:#x}", address);
}

std::int64_t end_of_sleep_ms(int pid, const SystemCall& call) {
  const auto [clock, flags, request, unused_rest, unused_5, unused_6] = call.arguments;
  const bool is_absolute =
      call.number == SYS_clock_nanosleep && clock == CLOCK_MONOTONIC && flags == TIMER_ABSTIME;
  const auto end = is_absolute ? read_memory<timespec>(pid, request) : std::nullopt;
  constexpr std::int64_t kLongestSeconds = std::int64_t{1} << 40;
  if (!end || end->tv_sec < 0 || end->tv_sec > kLongestSeconds) return 0;
  return unix_ms() + end->tv_sec * 1000 - to_ms(Clock::now().time_since_epoch());
}

std::string target_of_descriptor(const HostRoots& roots, int pid, std::uint64_t descriptor) {
  std::error_code closed;
  return valid_utf8(
      std::filesystem::read_symlink(
          fmt::format("{}/{}/fd/{}", roots.proc, pid, static_cast<int>(descriptor)), closed)
          .string());
}

ThreadWait kind_of_call(const SystemCall& call) {
  switch (call.number) {
    case SYS_futex:
      return ThreadWait::Signal;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return ThreadWait::Sleep;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:  // before 3.11, Python sleeps in a select with no descriptors
      return call.arguments[0] == 0 ? ThreadWait::Sleep : ThreadWait::Input;
#ifdef SYS_poll
    case SYS_poll:
    case SYS_epoll_wait:
#endif
    case SYS_ppoll:
    case SYS_epoll_pwait:
      return ThreadWait::Input;
    case SYS_flock:
      return ThreadWait::FileLock;
    case SYS_fcntl:
      return call.arguments[1] == F_SETLKW || call.arguments[1] == F_OFD_SETLKW
                 ? ThreadWait::FileLock
                 : ThreadWait::Unknown;
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
      return ThreadWait::Socket;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_fsync:
    case SYS_fdatasync:
      return ThreadWait::File;
    case SYS_wait4:
    case SYS_waitid:
      return ThreadWait::Child;
    default:
      return ThreadWait::Unknown;
  }
}

}  // namespace

std::optional<ThreadProbe> probe_thread(const HostRoots& roots, int pid, std::int64_t thread_id) {
  const std::string folder = fmt::format("{}/{}/task/{}/", roots.proc, pid, thread_id);
  const auto stat = read_task_stat(folder);
  if (!stat) return std::nullopt;
  const std::string io = read_host_file(folder + "io");
  ThreadProbe probe{
      .time_ms = unix_ms(),
      .cpu_seconds = stat->cpu_seconds(),
      .io_bytes = keyed_number(io, "rchar:").value_or(0) + keyed_number(io, "wchar:").value_or(0),
      .waits =
          keyed_number(read_host_file(folder + "status"), "voluntary_ctxt_switches:").value_or(0),
      .is_running = stat->state == 'R',
      .system_call = read_host_file(folder + "syscall")};
  if (const auto words = words_of(probe.system_call); words.size() == kSystemCallWords)
    probe.call_site = fmt::format("{} {} {}", words[0], words[7], words[8]);
  return probe;
}

void identify_wait(const HostRoots& roots, int pid, const ThreadProbe& probe, ThreadStack& thread) {
  const SystemCall call = parse_system_call(probe.system_call);
  const bool runs =
      probe.system_call.empty() ? probe.is_running : probe.system_call.starts_with("running");
  thread.wait = runs ? ThreadWait::None : kind_of_call(call);
  thread.wait_object.clear();
  thread.holder_pid = thread.wakes_at_ms = 0;
  if (thread.wait == ThreadWait::Signal) identify_futex_wait(pid, call, thread);
  if (thread.wait == ThreadWait::Sleep) thread.wakes_at_ms = end_of_sleep_ms(pid, call);
  if (thread.wait != ThreadWait::File && thread.wait != ThreadWait::FileLock) return;
  thread.wait_object = target_of_descriptor(roots, pid, call.arguments[0]);
  if (thread.wait == ThreadWait::FileLock)
    thread.holder_pid = file_lock_holder(read_host_file(roots.proc + "/locks"), pid);
  if (thread.wait_object.starts_with("socket:")) thread.wait = ThreadWait::Socket;
  if (thread.wait_object.starts_with("pipe:")) thread.wait = ThreadWait::Pipe;
}

// Each lock has a line such as "1: FLOCK ADVISORY WRITE PID FILE START END". Those who wait for it
// follow, with "->" after the number.
std::int64_t file_lock_holder(std::string_view locks, std::int64_t pid) {
  constexpr std::size_t kPidWord = 4;
  std::int64_t holder = 0;
  for (const std::string_view line : split(locks, '\n')) {
    const auto words = words_of(line);
    if (words.size() <= kPidWord + 1) continue;
    const bool waits = words[1] == "->";
    const std::int64_t owner = parse_int(words[kPidWord + (waits ? 1 : 0)]).value_or(0);
    if (waits && owner == pid) return std::max<std::int64_t>(holder, 0);
    if (!waits) holder = owner;
  }
  return 0;
}

}  // namespace rayscope
