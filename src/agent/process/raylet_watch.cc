#include "agent/process/raylet_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

#include <array>
#include <csignal>

#include "base/file_descriptor.h"
#include "base/system.h"
#include "base/text.h"
#include "metrics/host/processes.h"

namespace rayscope {
namespace {

constexpr int kTickMs = 1000;

bool raylet_is_gone() {
  const int pid = raylet_pid();
  if (pid == 0) return false;
  // Only kill() can show that the pid is gone. Opening /proc also fails when descriptors run out.
  if (::kill(pid, 0) != 0) return errno == ESRCH;
  return process_is_zombie({}, pid);
}

bool stdin_has_ended() {
  std::array<char, 256> ignored{};
  return ::read(STDIN_FILENO, ignored.data(), ignored.size()) <= 0;
}

std::string read_tail(const std::string& path) {
  constexpr off_t kTailBytes = 1U << 20U;
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const off_t size = std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
  std::string tail(std::min(size, kTailBytes), '\0');
  const ssize_t count = ::pread(file.get(), tail.data(), tail.size(), size - std::ssize(tail));
  tail.resize(std::max<ssize_t>(count, 0));
  return tail;
}

}  // namespace

int raylet_pid() {
  return static_cast<int>(
      std::max<std::int64_t>(parse_int(env("RAY_RAYLET_PID").value_or("")).value_or(0), 0));
}

StopReason wait_for_stop_reason(const std::function<void()>& tick) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  const FileDescriptor signals(::signalfd(-1, &blocked, SFD_CLOEXEC));
  const bool has_pipe = env_flag("RAY_enable_pipe_based_agent_to_parent_health_check");
  std::array<pollfd, 2> watched = {
      {{signals.get(), POLLIN, 0}, {has_pipe ? STDIN_FILENO : -1, POLLIN, 0}}};
  while (true) {
    ::poll(watched.data(), watched.size(), kTickMs);
    // The raylet's death also makes the supervisor send a signal, so check the raylet first.
    if ((watched[1].revents != 0 && stdin_has_ended()) || raylet_is_gone()) {
      return StopReason::RayletGone;
    }
    if (watched[0].revents != 0) return StopReason::Signal;
    tick();
  }
}

Status report_raylet_death(const AgentOptions& options, const GcsPublisher& publisher,
                           Deadline deadline) {
  constexpr std::size_t kLinesShown = 20;
  // Nodes that share a log folder number their files alike: dashboard_agent.1.log, raylet.1.out.
  const auto parts = split(options.log_file_name, '.');
  const std::string number = parts.size() == 3 ? "." + std::string(parts[1]) : "";
  const std::string log = read_tail(fmt::format("{}/raylet{}.out", options.log_dir, number));
  if (log.find("received SIGTERM") != std::string::npos) return {};
  const auto lines = split(trim(log), '\n');
  const auto last = std::span(lines).last(std::min(lines.size(), kLinesShown));
  const std::string message = fmt::format(
      "The raylet of node {} at {} died without being asked to stop. The usual causes are the "
      "kernel's out-of-memory killer, a SIGKILL and a crash. Its log ends:\n    {}",
      options.node_id, options.node_ip, join(last, "\n    "));
  return publisher.publish_error("raylet_died", message, deadline);
}

}  // namespace rayscope
