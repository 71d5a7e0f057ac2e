#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/record.h"

// The Python stacks of a process, with what the kernel says about each thread. Times are Unix
// milliseconds by the clock of the process's node, and 0 if they do not apply.

namespace rayscope {

enum class FrameOrigin : std::uint8_t { User, Library, Python, Ray };
inline constexpr std::array<std::string_view, 4> kFrameOriginNames = {"user", "library", "python",
                                                                      "ray"};

struct StackFrame {
  std::string function;
  std::string file;  // relative to the folder of packages, unless it is the user's
  std::int64_t line = 0;
  FrameOrigin origin = FrameOrigin::User;

  bool operator==(const StackFrame&) const = default;
  // "Class.method (file.py:12)"
  std::string to_string() const;
};

enum class ThreadWait : std::uint8_t {
  Unknown,
  None,  // it was running
  Sleep,
  Lock,    // a Python lock or a mutex of its own process, with no timeout
  Signal,  // any other wait for another thread
  FileLock,
  Socket,
  Pipe,
  Input,  // poll, select or epoll
  Child,
  File,
};
inline constexpr std::array<std::string_view, 11> kThreadWaitNames = {
    "unknown", "none", "sleep", "lock",  "signal", "file_lock",
    "socket",  "pipe", "input", "child", "file"};

struct ThreadStack {
  std::int64_t id = 0;
  std::string name;
  bool is_active = false;
  bool holds_gil = false;
  std::vector<StackFrame> frames;  // innermost first

  ThreadWait wait = ThreadWait::Unknown;
  std::string wait_object;      // the address of a lock, or the path of a file
  std::int64_t holder_pid = 0;  // of the file lock
  std::int64_t wakes_at_ms = 0;

  // These compare one look at the thread with the earlier ones.
  std::int64_t same_since_ms = 0;    // it had these frames at every look
  std::int64_t entered_ms = 0;       // it was in the same outermost function of the user's
  std::int64_t quiet_since_ms = 0;   // it has used next to no CPU time and I/O
  std::int64_t parked_since_ms = 0;  // it has not woken once
  std::int64_t gil_since_ms = 0;     // it has held the GIL, and never had to hand it over
  bool is_working = false;           // measured to use CPU time or to do I/O
  bool wants_gil = false;            // it wakes as often as a thread that waits for the GIL

  bool is_main() const { return name == "MainThread"; }
};

struct ProcessStack {
  std::string node_id;
  std::int64_t pid = 0;
  std::int64_t taken_ms = 0;
  // False for a single look, which is all that Ray's own agent gives.
  bool is_measured = false;
  std::string problem;  // why it has no threads
  std::vector<ThreadStack> threads;
};

// The problems of a process that could have shown nothing of interest.
inline constexpr std::string_view kNotPython = "it does not run Python";
inline constexpr std::string_view kProcessEnded = "the process has ended";  // more may follow
inline constexpr std::string_view kEndedDuringProfile = "the process has ended, during the profile";

// Asks for the stacks of one process.
struct StackRequest {
  enum class Priority : std::uint8_t {
    Routine,  // served only while half of the node's budget is left
    Urgent,
    Asked,  // a user named the process, so no budget applies
  };

  std::string node_id;
  std::int64_t pid = 0;
  std::int64_t started_by_ms = 0;  // a process that started later has only inherited the pid
  std::int64_t max_age_ms = 0;     // an earlier look that is no older will do
  Priority priority = Priority::Asked;
  bool may_pause = false;  // Ray's own agent cannot take a stack without pausing the process
};

// The time that one process spent in one stack during a profile.
struct ProfileSample {
  std::vector<std::string> frames;  // outermost first
  double milliseconds = 0;
};

struct ProcessProfile {
  std::int64_t pid = 0;
  std::string problem;
  std::vector<ProfileSample> samples;
};

struct ProfileRequest {
  std::vector<StackRequest> processes;
  std::int64_t seconds = 0;
  bool idle_threads = false;
};

void write_frames(JsonWriter& out, const std::vector<StackFrame>& frames);

// These convert to and from Resource::Stacks.
Row stack_row(const ProcessStack& stack);
ProcessStack stack_of(const Record& row);

}  // namespace rayscope
