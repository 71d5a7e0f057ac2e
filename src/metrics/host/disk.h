#pragma once

#include "metrics/host/host_files.h"
#include "metrics/host/rate.h"

namespace rayscope {

// In bytes. `free` leaves out what is reserved for root.
struct DiskSpace {
  double total = 0;
  double used = 0;
  double free = 0;

  double percent() const { return used + free > 0 ? 100 * used / (used + free) : 0; }
};

// Measures the file system that holds `path`.
std::optional<DiskSpace> collect_disk_space(const std::string& path);

struct DiskTraffic {
  Flow read_bytes;
  Flow written_bytes;
  Flow reads;
  Flow writes;
};

// Sums whole disks, so that their partitions do not count twice.
class DiskTrafficCollector {
 public:
  explicit DiskTrafficCollector(HostRoots roots) : roots_(std::move(roots)) {}

  DiskTraffic collect(Clock::time_point now);

 private:
  HostRoots roots_;
  RateMeter read_bytes_;
  RateMeter written_bytes_;
  RateMeter reads_;
  RateMeter writes_;
};

}  // namespace rayscope
