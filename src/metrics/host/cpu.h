#pragma once

#include <array>

#include "metrics/host/host_files.h"
#include "metrics/host/rate.h"

namespace rayscope {

struct CpuStats {
  double percent = 0;  // of `count`, since the previous reading
  double count = 0;    // the container's limit if it has one, which may be a fraction
  int physical_cores = 0;
  std::array<double, 3> load{};
};

class CpuCollector {
 public:
  // In a pod, or under a CPU limit, it measures the container's use and not the host's.
  CpuCollector(HostRoots roots, bool in_pod);

  CpuStats collect(Clock::time_point now);

 private:
  std::optional<double> container_limit() const;
  std::optional<double> container_seconds() const;

  HostRoots roots_;
  bool in_pod_;
  int physical_cores_;
  RateMeter busy_ticks_{2};
  RateMeter all_ticks_{2};
  RateMeter container_use_{2};
};

// Returns seconds since 1970.
double read_boot_time(const HostRoots& roots);

}  // namespace rayscope
