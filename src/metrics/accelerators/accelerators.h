#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rayscope {

// A measurement. It is empty, and never 0, if the device or its driver does not report it.
using Figure = std::optional<double>;

// Adds the figures that are present. The sum is empty only if both are.
inline Figure sum_of(Figure a, Figure b) {
  return a || b ? Figure(a.value_or(0) + b.value_or(0)) : std::nullopt;
}

// The use of accelerators by a process, or a sum over several processes or devices.
struct AcceleratorUse {
  Figure gpu_mib;
  Figure gpu_percent;
  Figure npu_bytes;

  void add(const AcceleratorUse& other) {
    gpu_mib = sum_of(gpu_mib, other.gpu_mib);
    gpu_percent = sum_of(gpu_percent, other.gpu_percent);
    npu_bytes = sum_of(npu_bytes, other.npu_bytes);
  }
};

// A device's use by pid. It is nullopt if the device does not report its processes.
using DeviceProcesses = std::optional<std::map<int, AcceleratorUse>>;

// A card, or a MIG instance of one.
struct GpuStats {
  int index = 0;
  std::string uuid;
  std::string name;
  Figure used_mib;
  Figure total_mib;
  Figure percent;
  Figure milliwatts;
  Figure celsius;
  DeviceProcesses processes;

  // A driver gives no utilization where it cannot measure, but also for an idle process beside a
  // busy one. So if any process has a figure, those without one get 0.
  void zero_idle_processes();
};

// An Ascend device.
struct NpuStats {
  int index = 0;
  int card_id = 0;
  int device_id = 0;
  std::optional<int> physical_id;
  std::string name;
  Figure used_bytes;
  Figure total_bytes;
  Figure percent;
  Figure milliwatts;
  Figure celsius;
  Figure health;
  DeviceProcesses processes;
};

struct TpuStats {
  int index = 0;
  std::string name;
  std::string type;
  std::string topology;
  Figure used_bytes;
  Figure total_bytes;
  Figure tensorcore_percent;
  Figure bandwidth_percent;
  Figure duty_percent;
};

struct Accelerators {
  std::vector<GpuStats> gpus;
  std::vector<NpuStats> npus;
  std::vector<TpuStats> tpus;

  bool empty() const { return gpus.empty() && npus.empty() && tpus.empty(); }
  // Summed over the devices that list the process.
  AcceleratorUse use_of(int pid) const;
  // Like use_of(), but gives 0 if every device reports its processes and none lists this one.
  AcceleratorUse use_or_zero(int pid) const;
};

}  // namespace rayscope
