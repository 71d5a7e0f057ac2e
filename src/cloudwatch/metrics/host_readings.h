#pragma once

#include "cloudwatch/metrics/queue.h"
#include "metrics/host/host_files.h"

// The machine's metrics, under the names and dimensions of Amazon's agent.
namespace rayscope::cloudwatch {

// The values for one CPU, one disk or the whole machine.
struct Reading {
  Dimensions dimensions;
  std::map<std::string, double> fields;
};

class HostReader {
 public:
  explicit HostReader(HostRoots roots = {}) : roots_(std::move(roots)) {}

  // CPU usage is measured since the previous call, so the first call has none.
  std::vector<Reading> read(const HostSection& section);

 private:
  std::vector<Reading> read_cpus(const HostSection& section);

  HostRoots roots_;
  std::map<std::string, std::map<std::string, double>> cpu_seconds_;
};

std::vector<Point> host_points(const HostSection& section, const DimensionSets& aggregations,
                               const std::vector<Reading>& readings);

}  // namespace rayscope::cloudwatch
