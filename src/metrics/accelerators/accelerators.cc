#include "metrics/accelerators/accelerators.h"

#include <algorithm>

namespace rayscope {

void GpuStats::zero_idle_processes() {
  const auto is_measured = [](const auto& entry) { return entry.second.gpu_percent.has_value(); };
  if (!processes || std::ranges::none_of(*processes, is_measured)) return;
  for (auto& [pid, use] : *processes) use.gpu_percent = use.gpu_percent.value_or(0);
}

AcceleratorUse Accelerators::use_of(int pid) const {
  AcceleratorUse sum;
  const auto add = [&](const DeviceProcesses& processes) {
    if (processes && processes->contains(pid)) sum.add(processes->at(pid));
  };
  for (const GpuStats& gpu : gpus) add(gpu.processes);
  for (const NpuStats& npu : npus) add(npu.processes);
  return sum;
}

AcceleratorUse Accelerators::use_or_zero(int pid) const {
  const auto is_without = [pid](const auto& device) {
    return device.processes && !device.processes->contains(pid);
  };
  AcceleratorUse use = use_of(pid);
  if (std::ranges::all_of(gpus, is_without)) use.gpu_mib = use.gpu_percent = 0;
  if (std::ranges::all_of(npus, is_without)) use.npu_bytes = 0;
  return use;
}

}  // namespace rayscope
