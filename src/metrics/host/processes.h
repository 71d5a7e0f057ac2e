#pragma once

#include <map>

#include "metrics/host/host_files.h"
#include "metrics/host/rate.h"

namespace rayscope {

struct ProcessStats {
  int pid = 0;
  double start_time = 0;  // seconds since 1970
  std::vector<std::string> command;
  double cpu_percent = 0;  // of one core, since the previous reading
  double user_seconds = 0;
  double system_seconds = 0;
  double children_user_seconds = 0;
  double children_system_seconds = 0;
  double resident_bytes = 0;
  double virtual_bytes = 0;
  double shared_bytes = 0;
  double open_files = 0;

  // An estimate of the USS. For the exact value the kernel walks every page, stalling the process.
  double unshared_bytes() const { return resident_bytes - shared_bytes; }
};

class ProcessCollector {
 public:
  explicit ProcessCollector(HostRoots roots);

  // Leaves out the processes that have ended.
  std::map<int, ProcessStats> collect(Clock::time_point now, const std::vector<int>& pids);

 private:
  std::optional<ProcessStats> read(int pid) const;

  HostRoots roots_;
  double boot_time_;
  std::map<std::pair<int, double>, RateMeter> cpu_use_;  // by pid and start time, as pids recur
};

// Whether the process has ended, but its parent has not collected it.
bool process_is_zombie(const HostRoots& roots, int pid);

}  // namespace rayscope
