#pragma once

#include "metrics/host/host_files.h"
#include "model/stack.h"

namespace rayscope {

// What the kernel says about one thread at one moment. Reading it does not disturb the thread.
struct ThreadProbe {
  std::int64_t time_ms = 0;
  double cpu_seconds = 0;
  double io_bytes = 0;
  double waits = 0;  // how often it has given up the CPU to wait
  bool is_running = false;
  // Its system call and where in native code it made it. Empty if it runs or cannot be read.
  std::string call_site;
  std::string system_call;  // the text of /proc/PID/task/ID/syscall
};

// Nothing if the thread has ended.
std::optional<ThreadProbe> probe_thread(const HostRoots& roots, int pid, std::int64_t thread_id);

// Sets the thread's `wait`, `wait_object`, `holder_pid` and `wakes_at_ms`.
void identify_wait(const HostRoots& roots, int pid, const ThreadProbe& probe, ThreadStack& thread);

// Finds in the text of /proc/locks who holds a lock that `pid` waits for; 0 if nobody is listed.
std::int64_t file_lock_holder(std::string_view locks, std::int64_t pid);

}  // namespace rayscope
