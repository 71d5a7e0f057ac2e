#pragma once

#include "metrics/accelerators/nvidia_smi.h"
#include "metrics/accelerators/ray_providers.h"

namespace rayscope {

// A node's accelerators. Whole NVIDIA cards come from nvidia-smi, which needs no resident Python,
// and all else from Ray's providers.
class AcceleratorCollector {
 public:
  struct Options {
    std::string nvidia_smi;  // empty if the node has none
    std::string python;      // the one that has Ray; empty if unknown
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
