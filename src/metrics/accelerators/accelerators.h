#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

// A figure that a device or its driver does not give is empty, never 0.
namespace rayscope {

using Figure = std::optional<double>;

// Of those that are there.
inline Figure sum_of(Figure a, Figure b) {
  return a || b ? Figure(a.value_or(0) + b.value_or(0)) : std::nullopt;
}

// What one process, or several, use of one device or several.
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

// By pid. Empty if the device does not say who uses it.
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
  // As use_of(), with 0 where every device is known to be without the process.
  AcceleratorUse use_or_zero(int pid) const;
};

}  // namespace rayscope
