#pragma once

#include "metrics/host/host_files.h"
#include "metrics/host/rate.h"

namespace rayscope {

// In bytes.
struct NetworkTraffic {
  Flow sent;
  Flow received;
};

// Sums the Ethernet interfaces (eth0, ens5, ...) as Ray does. Bridges, bonds and tunnels would
// count the same bytes again.
class NetworkCollector {
 public:
  explicit NetworkCollector(HostRoots roots) : roots_(std::move(roots)) {}

  NetworkTraffic collect(Clock::time_point now);

 private:
  HostRoots roots_;
  RateMeter sent_;
  RateMeter received_;
};

}  // namespace rayscope
