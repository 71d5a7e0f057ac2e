#include "base/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

struct Pipe {
  FileDescriptor read_end;
  FileDescriptor write_end;
};

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(ErrorKind::Overloaded, "cannot make a pipe: {}", errno_text());
  }
  return Pipe{FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

Status wait_until_ready(const FileDescriptor& pipe, std::int16_t event, Deadline deadline) {
  pollfd watched{.fd = pipe.get(), .events = event};
  while (poll(&watched, 1, static_cast<int>(std::min<Millis>(time_left(deadline), 1h).count())) <=
         0) {
    if (Clock::now() >= deadline) return Error{ErrorKind::Timeout, "timed out"};
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<ChildProcess>> ChildProcess::start(std::vector<std::string> words,
                                                          const std::string& error_log) {
  TRY_ASSIGN(Pipe input, make_pipe());
  TRY_ASSIGN(Pipe output, make_pipe());
  // If the log cannot be opened, as on a full disk, the program inherits our stderr.
  const FileDescriptor log(
      open(error_log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input.read_end.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.write_end.get(), STDOUT_FILENO);
  if (log || error_log.empty()) {
    posix_spawn_file_actions_adddup2(&files, log ? log.get() : STDOUT_FILENO, STDERR_FILENO);
  }
  // The program would otherwise inherit the signals that this process blocks or ignores.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const std::vector<char*> argv = as_argv(words);
  errno = posix_spawnp(&pid, argv[0], &files, &attributes, argv.data(), environ);
  const Error failure = fail(errno == ENOENT ? ErrorKind::NotFound : ErrorKind::Unavailable,
                             "cannot run {}: {}", words[0], errno_text());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (pid == 0) return failure;
  return std::make_unique<ChildProcess>(pid, std::move(input.write_end),
                                        std::move(output.read_end));
}

ChildProcess::~ChildProcess() {
  if (exit_code(Clock::now())) return;
  kill(-pid_, SIGKILL);
  exit_code(after(1s));  // a process that is stuck in the kernel may never end
}

Status ChildProcess::write(std::string_view bytes, Deadline deadline) {
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  while (!bytes.empty()) {
    TRY(wait_until_ready(input_, POLLOUT, deadline));
    const ssize_t count = ::write(input_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN) return Error{ErrorKind::Unavailable, errno_text()};
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return {};
}

Result<std::string> ChildProcess::read_some(Deadline deadline) {
  TRY(wait_until_ready(output_, POLLIN, deadline));
  std::string data(16384, '\0');
  const ssize_t count = read(output_.get(), data.data(), data.size());
  if (count < 0) return Error{ErrorKind::Unavailable, errno_text()};
  data.resize(count);
  return data;
}

std::optional<int> ChildProcess::exit_code(Deadline deadline) {
  while (!exit_code_) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != 0) {
      exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (Clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(2ms);
    }
  }
  return exit_code_;
}

Result<ProgramResult> run_to_end(std::vector<std::string> words, Deadline deadline,
                                 std::size_t max_output) {
  const std::string name = words[0];
  const Error late = fail(ErrorKind::Timeout, "{} did not finish in time", name);
  TRY_ASSIGN(const auto child, ChildProcess::start(std::move(words)));
  std::string output;
  while (true) {
    const Result<std::string> data = child->read_some(deadline);
    if (!data) return data.error().kind == ErrorKind::Timeout ? late : data.error();
    if (data->empty()) break;
    output += *data;
    if (output.size() > max_output) {
      return fail(ErrorKind::Overloaded, "{} wrote more than {} bytes", name, max_output);
    }
  }
  const std::optional<int> code = child->exit_code(deadline);
  if (!code) return late;
  return ProgramResult{*code, std::move(output)};
}

std::optional<std::string> find_program(std::string_view name, std::string_view other_folder) {
  const std::string folders = fmt::format("{}:{}", env("PATH").value_or(""), other_folder);
  for (const std::string_view folder : split(folders, ':')) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace rayscope
