#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/file_descriptor.h"
#include "base/result.h"

namespace rayscope {

// A running program. Its stdin closes when this process ends. The program can watch for that to end
// with its parent.
class ChildProcess {
 public:
  // `words[0]` is looked up in PATH. Without an `error_log` to append to, stderr joins stdout.
  static Result<std::unique_ptr<ChildProcess>> start(std::vector<std::string> words,
                                                     const std::string& error_log = "");
  ChildProcess(pid_t pid, FileDescriptor input, FileDescriptor output)
      : pid_(pid), input_(std::move(input)), output_(std::move(output)) {}
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Kills the program and its process group, if it still runs.
  ~ChildProcess();

  // Writes to the program's stdin. The caller must ignore SIGPIPE.
  Status write(std::string_view bytes, Deadline deadline);
  void close_input() { input_ = FileDescriptor(); }
  // Waits for the program's next output. Returns an empty string once it has closed its stdout.
  Result<std::string> read_some(Deadline deadline);
  // Waits for the program to end. Returns 128 + N if signal N ended it, and nothing if it still
  // runs at the deadline.
  std::optional<int> exit_code(Deadline deadline);

 private:
  pid_t pid_;
  FileDescriptor input_;
  FileDescriptor output_;
  std::optional<int> exit_code_;
};

struct ProgramResult {
  int exit_code = 0;
  std::string output;  // stdout and stderr
};

// Runs a program to its end. It is killed at the deadline, or when it writes too much.
Result<ProgramResult> run_to_end(std::vector<std::string> words, Deadline deadline,
                                 std::size_t max_output);

// Looks in PATH, then in `other_folder`.
std::optional<std::string> find_program(std::string_view name, std::string_view other_folder = "");

// Returns the argument list for exec: pointers into `words`, and then a null pointer.
std::vector<char*> as_argv(std::vector<std::string>& words);

}  // namespace rayscope
