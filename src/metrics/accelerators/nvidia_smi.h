#pragma once

#include <atomic>
#include <mutex>

#include "base/periodic.h"
#include "base/result.h"
#include "metrics/accelerators/accelerators.h"

namespace rayscope {

struct NvidiaCards {
  std::vector<GpuStats> gpus;  // none while nvidia-smi fails
  bool has_mig = false;        // some card is split into instances, which are not in `gpus`
};

// Asks nvidia-smi, on a thread of its own: a sick driver can crash or hang whatever calls it.
class NvidiaSmi {
 public:
  NvidiaSmi(std::string program, Millis interval, Millis timeout);
  ~NvidiaSmi() { stopping_ = true; }

  // Nothing until the first run has ended. Never waits.
  std::optional<NvidiaCards> latest() const;

 private:
  Clock::duration refresh();
  Result<NvidiaCards> collect() const;
  Result<std::string> ask(std::vector<std::string> arguments) const;

  const std::string program_;
  const Millis interval_;
  const Millis timeout_;
  int failures_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  std::optional<NvidiaCards> latest_;
  Clock::time_point collected_ = Clock::now();
  Periodic thread_;
};

// Read nvidia-smi's three tables. Lines of another shape are passed over.
std::vector<GpuStats> parse_nvidia_cards(std::string_view table);
void add_nvidia_process_memory(std::string_view table, std::vector<GpuStats>& gpus);
void add_nvidia_process_load(std::string_view table, std::vector<GpuStats>& gpus);

}  // namespace rayscope
