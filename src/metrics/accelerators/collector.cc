#include "metrics/accelerators/collector.h"

namespace rayscope {
namespace {

constexpr Millis kReadingTime = 10s;

}  // namespace

AcceleratorCollector::AcceleratorCollector(const Options& options)
    : reads_gpus_(options.reads_gpus) {
  if (reads_gpus_ && !options.nvidia_smi.empty())
    nvidia_smi_.emplace(options.nvidia_smi, options.interval, kReadingTime);
  if (!options.python.empty()) providers_.emplace(options.python, options.interval, kReadingTime);
}

Accelerators AcceleratorCollector::collect(Clock::time_point now) {
  std::optional<NvidiaCards> cards = nvidia_smi_ ? nvidia_smi_->latest() : NvidiaCards();
  if (!cards) return {};
  GpuScope scope = GpuScope::None;
  if (reads_gpus_ && cards->gpus.empty()) scope = GpuScope::Any;
  if (cards->has_mig) scope = GpuScope::Mig;
  Accelerators found = providers_ ? providers_->poll(scope, now) : Accelerators();
  if (found.gpus.empty()) found.gpus = std::move(cards->gpus);
  return found;
}

}  // namespace rayscope
