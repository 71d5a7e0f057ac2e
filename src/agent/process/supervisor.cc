#include "agent/process/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <optional>
#include <thread>

#include "base/child_process.h"
#include "base/file_descriptor.h"
#include "base/log.h"
#include "base/system.h"

namespace rayscope {
namespace {

// The child's descriptor for a pipe whose write end only the supervisor holds. End of file on it
// tells the child to stop.
constexpr int kLifeline = 3;
// A child that ran this long was healthy, and its failure starts a new count.
constexpr auto kHealthyRun = 10s;
constexpr int kFailuresLogged = 5;
// A child that fails sooner than this, and was not killed, counts as having failed to start.
constexpr auto kStartTime = 1s;
constexpr int kMaxFailedStarts = 5;

struct Child {
  pid_t pid = 0;
  FileDescriptor lifeline;
};

// SIGCHLD and the stop signals. Ray blocks SIGINT so that Ctrl-C in a driver spares the cluster,
// and nohup ignores SIGHUP; both choices are kept.
sigset_t watched_signals() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGTERM);
  for (const int signal : {SIGINT, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN && sigismember(&blocked, signal) == 0) {
      sigaddset(&signals, signal);
    }
  }
  return signals;
}

std::string describe_exit(int status) {
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return fmt::format("exited with code {}", WEXITSTATUS(status));
}

class Supervisor {
 public:
  Supervisor(const Supervision& supervision, FileDescriptor signals)
      : supervision_(supervision), signals_(std::move(signals)) {
    if (supervision.owner > 0) {
      owner_ = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, supervision.owner, 0)));
    }
  }

  Status run() {
    bool has_started = false;
    for (int failures = 1; !stopping_; ++failures) {
      const Clock::time_point start = Clock::now();
      const std::optional<std::string> failure = run_child();
      if (!failure) break;
      const Clock::duration lifetime = Clock::now() - start;
      if (lifetime >= kHealthyRun) failures = 1;
      has_started = has_started || lifetime >= kStartTime || *failure == describe_exit(SIGKILL);
      if (supervision_.may_give_up && !has_started && failures == kMaxFailedStarts) {
        return fail(ErrorKind::Unavailable, "the rayscope {} cannot start: it {}",
                    supervision_.name, *failure);
      }
      if (failures <= kFailuresLogged) {
        log_warning("the rayscope {} {}; starting it again{}", supervision_.name, *failure,
                    failures == kFailuresLogged ? " (more failures in a row go unlogged)" : "");
      }
      const Deadline restart = after(restart_pause(failures));
      while (!stopping_ && Clock::now() < restart) wait_for_event(restart);
    }
    return {};
  }

 private:
  // Runs the child once. Returns how it failed, or nullopt if it should not be restarted.
  std::optional<std::string> run_child() {
    Result<Child> child = start_child();
    if (!child) return child.error().message;
    int status = 0;
    const auto has_ended = [&] { return waitpid(child->pid, &status, WNOHANG) != 0; };
    while (!stopping_) {
      if (has_ended()) return status == 0 ? std::nullopt : std::optional(describe_exit(status));
      wait_for_event(after(1h));
    }
    child->lifeline = {};
    const Deadline limit = after(supervision_.stop_time);
    while (!has_ended()) {
      if (Clock::now() >= limit) {
        kill(child->pid, SIGKILL);
        break;
      }
      wait_for_event(limit);
    }
    return std::nullopt;
  }

  Result<Child> start_child() const {
    std::vector<std::string> words = supervision_.words;
    const std::vector<char*> argv = as_argv(words);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      return fail(ErrorKind::Unavailable, "could not start ({})", errno_text());
    }
    const FileDescriptor read_end(ends[0]);
    Child child{.lifeline = FileDescriptor(ends[1])};
    child.pid = fork();
    if (child.pid < 0) return fail(ErrorKind::Unavailable, "could not start ({})", errno_text());
    if (child.pid > 0) return child;

    setsid();                          // so that only the supervisor gets a terminal's signals
    prctl(PR_SET_PDEATHSIG, SIGCONT);  // a stopped child could not notice the closed lifeline
    dup2(read_end.get(), kLifeline);
    fcntl(kLifeline, F_SETFD, 0);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
    execv(supervision_.program.c_str(), argv.data());
    _exit(127);
  }

  // Returns at a signal, the owner's end or the deadline, and sometimes sooner.
  void wait_for_event(Deadline deadline) {
    // Kernels before 5.3 have no pidfd.
    const bool polls_owner = supervision_.owner > 0 && !owner_ && !stopping_;
    if (polls_owner) deadline = sooner(deadline, 1s);
    std::array<pollfd, 2> sources = {
        {{signals_.get(), POLLIN, 0}, {stopping_ ? -1 : owner_.get(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), static_cast<int>(time_left(deadline).count()));
    if (sources[1].revents != 0) stopping_ = true;
    if (polls_owner && kill(supervision_.owner, 0) != 0 && errno == ESRCH) stopping_ = true;
    signalfd_siginfo signal{};
    while (read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo != SIGCHLD) stopping_ = true;
    }
  }

  const Supervision& supervision_;
  FileDescriptor signals_;
  FileDescriptor owner_;
  bool stopping_ = false;
};

}  // namespace

Status supervise(const Supervision& supervision) {
  // The raylet ignores SIGCHLD, and that is inherited; it would discard the child's exit status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // stderr may be a pipe that nobody reads
  const sigset_t signals = watched_signals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  FileDescriptor source(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!source) return fail(ErrorKind::Internal, "cannot watch signals: {}", errno_text());
  Status outcome = Supervisor(supervision, std::move(source)).run();
  if (!outcome) pthread_sigmask(SIG_SETMASK, &before, nullptr);  // the caller may exec a fallback
  return outcome;
}

Status follow_supervisor(Millis linger, Millis stop_time) {
  struct stat lifeline{};
  if (fstat(kLifeline, &lifeline) != 0 || !S_ISFIFO(lifeline.st_mode)) {
    return invalid("this command is for the children of `rayscope supervise`");
  }
  fcntl(kLifeline, F_SETFD, FD_CLOEXEC);
  // The thread inherits a full mask, so that it takes none of the process's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([linger, stop_time] {
    char byte = 0;
    while (read(kLifeline, &byte, 1) < 0 && errno == EINTR) {
    }
    std::this_thread::sleep_for(linger);
    kill(getpid(), SIGTERM);
    std::this_thread::sleep_for(stop_time);
    kill(getpid(), SIGKILL);
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return {};
}

Millis restart_pause(int failures) {
  return 50ms * (1U << static_cast<unsigned>(std::clamp(failures - 1, 0, 5)));
}

}  // namespace rayscope
