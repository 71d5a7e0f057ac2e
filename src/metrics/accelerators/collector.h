#pragma once

#include "metrics/accelerators/nvidia_smi.h"
#include "metrics/accelerators/ray_providers.h"

namespace rayscope {

// Reads a node's accelerators. Whole NVIDIA cards are read with nvidia-smi, which avoids keeping a
// Python process running. All other devices are read with Ray's providers.
class AcceleratorCollector {
 public:
  struct Options {
    std::string nvidia_smi;  // empty if the node has none
    std::string python;      // the interpreter that has Ray; empty if unknown
    bool reads_gpus = true;
    Millis interval{};
  };

  explicit AcceleratorCollector(const Options& options);

  // The latest reading. Never waits for a device.
  Accelerators collect(Clock::time_point now);

 private:
  const bool reads_gpus_;
  std::optional<NvidiaSmi> nvidia_smi_;
  std::optional<RayProviders> providers_;
};

}  // namespace rayscope
