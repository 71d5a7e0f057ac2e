#pragma once

#include "base/child_process.h"
#include "base/outage_log.h"
#include "metrics/accelerators/accelerators.h"

namespace rayscope {

// Which GPUs the providers should read. They always read NPUs and TPUs.
enum class GpuScope : std::uint8_t {
  None,
  Any,
  Mig,  // like Any, but finding none is normal, because MIG instances may be created later
};

// Runs Ray's own accelerator providers in a Python process (rayscope._native.accelerators), since
// they load vendors' libraries, which can crash or hang. On a node with nothing for them to read,
// that process ends at once and is not started again.
class RayProviders {
 public:
  RayProviders(std::string python, Millis interval, Millis timeout)
      : python_(std::move(python)), interval_(interval), timeout_(timeout) {}

  // The latest reading, which is empty while the process starts or fails. Does not wait for one.
  Accelerators poll(GpuScope scope, Clock::time_point now);

 private:
  Status start(Clock::time_point now);
  Status take_output(Clock::time_point now);
  void take_line(std::string_view line, Clock::time_point now);
  Error failure(std::string_view what) const;

  const std::string python_;
  const Millis interval_;
  const Millis timeout_;
  GpuScope scope_ = GpuScope::None;
  std::unique_ptr<ChildProcess> process_;
  Deadline next_start_;
  Deadline reading_due_;
  bool expects_devices_ = false;  // if set, finding no device is a failure and is retried
  int failures_ = 0;
  std::string unfinished_line_;
  std::string last_message_;  // the last line that was not a reading, for error messages
  Accelerators latest_;
  OutageLog outage_{"read accelerators with Ray's providers"};
};

// Parses a JSON object with the providers' lists under "gpus", "npus" and "tpus".
Result<Accelerators> parse_provider_reading(std::string_view text);

}  // namespace rayscope
