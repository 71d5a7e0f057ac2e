#pragma once

#include <atomic>

#include "base/mutex.h"
#include "base/periodic.h"
#include "base/result.h"
#include "metrics/accelerators/accelerators.h"

namespace rayscope {

struct NvidiaCards {
  std::vector<GpuStats> gpus;  // none while nvidia-smi fails
  bool has_mig = false;        // some card is split into instances, which are not in `gpus`
};

// Reads NVIDIA cards by running nvidia-smi from a background thread. A faulty driver can crash or
// hang the process that calls it, so the agent does not load the driver's library itself.
class NvidiaSmi {
 public:
  NvidiaSmi(std::string program, Millis interval, Millis timeout);
  ~NvidiaSmi() { stopping_ = true; }

  // Returns nullopt until the first run has ended. Never waits for nvidia-smi.
  std::optional<NvidiaCards> latest() const;

 private:
  Clock::duration refresh();
  Result<NvidiaCards> collect() const;
  Result<std::string> run(std::vector<std::string> arguments) const;

  const std::string program_;
  const Millis interval_;
  const Millis timeout_;
  int failures_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable Mutex mutex_;
  std::optional<NvidiaCards> latest_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point collected_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  Periodic thread_;
};

// These parse the output of --query-gpu, --query-compute-apps and pmon, and skip other lines.
std::vector<GpuStats> parse_nvidia_cards(std::string_view table);
void add_nvidia_process_memory(std::string_view table, std::vector<GpuStats>& gpus);
void add_nvidia_process_load(std::string_view table, std::vector<GpuStats>& gpus);

}  // namespace rayscope
