#pragma once

#include <map>

#include "metrics/host/host_files.h"
#include "metrics/host/rate.h"

namespace rayscope {

// The `stat` file of a process or a thread.
struct TaskStat {
  char state = 0;
  int parent_pid = 0;
  int threads = 0;
  std::int64_t start_ticks = 0;  // since the machine started; with the pid, it names one process
  double user_seconds = 0;
  double system_seconds = 0;
  double children_user_seconds = 0;  // of the children that have ended
  double children_system_seconds = 0;

  double cpu_seconds() const { return user_seconds + system_seconds; }
};

// `folder` is /proc/PID/ or /proc/PID/task/ID/. Returns nothing if it has ended.
std::optional<TaskStat> read_task_stat(const std::string& folder);
// Hides the runtime environment that a worker is started with.
std::vector<std::string> read_command(const std::string& folder);

struct ProcessStats : TaskStat {
  int pid = 0;
  double start_time = 0;  // seconds since 1970
  std::vector<std::string> command;
  double cpu_percent = 0;  // of one core, since the previous reading
  double resident_bytes = 0;
  double virtual_bytes = 0;
  double shared_bytes = 0;
  double open_files = 0;

  // An estimate of the USS. For the exact value the kernel walks every page, stalling the process.
  double unshared_bytes() const { return resident_bytes - shared_bytes; }
};

// Leaves `start_time` and `cpu_percent` unset.
std::optional<ProcessStats> read_process(const HostRoots& roots, int pid);

class ProcessCollector {
 public:
  explicit ProcessCollector(HostRoots roots);

  // Leaves out the processes that have ended.
  std::map<int, ProcessStats> collect(Clock::time_point now, const std::vector<int>& pids);

 private:
  HostRoots roots_;
  double boot_time_;
  std::map<std::pair<int, double>, RateMeter> cpu_use_;  // by pid and start time, as pids recur
};

// Whether the process is exiting or has ended, and its parent has not collected it.
bool process_is_zombie(const HostRoots& roots, int pid);

}  // namespace rayscope
