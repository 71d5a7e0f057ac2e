#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/periodic.h"
#include "base/result.h"

namespace rayscope {

struct GpuProcess {
  double used_mib = 0;
  double percent = 0;
};

// What a card or its driver does not tell is left empty.
struct GpuStats {
  int index = 0;
  std::string uuid;
  std::string name;
  double used_mib = 0;
  double total_mib = 0;
  std::optional<double> percent;
  std::optional<double> watts;
  std::optional<double> celsius;
  std::map<int, GpuProcess> processes;  // by pid
};

// Summed over the GPUs.
GpuProcess gpu_use_of(int pid, const std::vector<GpuStats>& gpus);

// Asks nvidia-smi, on a thread of its own: a sick driver can crash or hang whatever calls it.
class GpuMonitor {
 public:
  GpuMonitor(std::string program, Millis interval, Millis timeout);
  ~GpuMonitor() { stopping_ = true; }

  // Empty while nvidia-smi fails. Never waits for it.
  std::vector<GpuStats> latest() const;

 private:
  Clock::duration refresh();
  Result<std::vector<GpuStats>> collect() const;
  Result<std::string> ask(std::vector<std::string> arguments) const;

  const std::string program_;
  const Millis interval_;
  const Millis timeout_;
  int failures_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  std::vector<GpuStats> latest_;
  Clock::time_point collected_;
  Periodic thread_;
};

}  // namespace rayscope
