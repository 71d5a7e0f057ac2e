#include "metrics/accelerators/ray_providers.h"

#include <algorithm>
#include <array>

#include "base/counters.h"
#include "base/json.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr Millis kStartTime = 60s;  // for `import ray`
constexpr int kLongestPauseInIntervals = 12;
constexpr std::size_t kMaxOutputBytes = 4U << 20U;
// A line with a reading starts with this, because Python and vendors' libraries print lines too.
constexpr std::string_view kMark = "rayscope-accelerators ";
constexpr std::array<std::string_view, 3> kScopeNames = {"none", "any", "mig"};
// The working folder is removed from sys.path, so that a user's file there cannot shadow a module.
constexpr const char* kProgram =
    "import sys; sys.path[:] = filter(None, sys.path); "
    "from rayscope._native.accelerators import main; main()";

LossCounter failed_readings("accelerator_reading",
                            "Readings in which Ray's accelerator providers failed or hung.");

// The providers write -1, null or the vendor's "N/A" for what they could not read.
Figure amount(const Json& object, std::string_view key) {
  const Figure number = number_of(member(object, key));
  return number && *number >= 0 ? number : std::nullopt;
}

// For the figures where the providers also write 0 to mean unknown.
Figure positive_amount(const Json& object, std::string_view key) {
  const Figure number = amount(object, key);
  return number == 0 ? std::nullopt : number;
}

// Ray 2.54 gives a TPU's index as text.
int id_in(const Json& object, std::string_view key) {
  const Json& id = member(object, key);
  return static_cast<int>((id.is_string() ? parse_int(text_of(id)) : integer_of(id)).value_or(0));
}

std::string text_in(const Json& object, std::string_view key) {
  return std::string(text_of(member(object, key)));
}

DeviceProcesses processes_of(const Json& device) {
  const Json& by_pid = member(device, "processes_pids");
  if (!by_pid.is_object()) return std::nullopt;
  std::map<int, AcceleratorUse> processes;
  for (const auto& entry : members(by_pid)) {
    const Json& process = entry.value();
    processes[id_in(process, "pid")] = {positive_amount(process, "gpu_memory_usage"),
                                        amount(process, "gpu_utilization"),
                                        amount(process, "npu_memory_usage")};
  }
  return processes;
}

GpuStats gpu_from(const Json& gpu) {
  return {.index = id_in(gpu, "index"),
          .uuid = text_in(gpu, "uuid"),
          .name = text_in(gpu, "name"),
          .used_mib = amount(gpu, "memory_used"),
          .total_mib = amount(gpu, "memory_total"),
          .percent = amount(gpu, "utilization_gpu"),
          .milliwatts = amount(gpu, "power_mw"),
          .celsius = number_of(member(gpu, "temperature_c")),
          .processes = processes_of(gpu)};
}

NpuStats npu_from(const Json& npu) {
  const bool has_physical_id = member(npu, "physical_id").is_number();
  return {.index = id_in(npu, "index"),
          .card_id = id_in(npu, "card_id"),
          .device_id = id_in(npu, "device_id"),
          .physical_id = has_physical_id ? std::optional(id_in(npu, "physical_id")) : std::nullopt,
          .name = text_in(npu, "name"),
          .used_bytes = amount(npu, "memory_used"),
          .total_bytes = amount(npu, "memory_total"),
          .percent = amount(npu, "utilization_aicore"),
          .milliwatts = amount(npu, "power_mw"),
          .celsius = number_of(member(npu, "temperature_c")),
          .health = amount(npu, "health_status"),
          .processes = processes_of(npu)};
}

TpuStats tpu_from(const Json& tpu) {
  // Memory and duty cycle come from the TPU's runtime. Where that reports nothing, all three are 0.
  const Figure total = positive_amount(tpu, "memory_total");
  const auto from_runtime = total ? amount : positive_amount;
  return {.index = id_in(tpu, "index"),
          .name = text_in(tpu, "name"),
          .type = text_in(tpu, "tpu_type"),
          .topology = text_in(tpu, "tpu_topology"),
          .used_bytes = from_runtime(tpu, "memory_used"),
          .total_bytes = total,
          .tensorcore_percent = amount(tpu, "tensorcore_utilization"),
          .bandwidth_percent = amount(tpu, "hbm_utilization"),
          .duty_percent = from_runtime(tpu, "duty_cycle")};
}

}  // namespace

Result<Accelerators> parse_provider_reading(std::string_view text) {
  TRY_ASSIGN(const Json reading, parse_json(text));
  Accelerators found;
  for (const Json& gpu : elements(member(reading, "gpus")))
    found.gpus.emplace_back(gpu_from(gpu)).zero_idle_processes();
  for (const Json& npu : elements(member(reading, "npus"))) found.npus.push_back(npu_from(npu));
  for (const Json& tpu : elements(member(reading, "tpus"))) found.tpus.push_back(tpu_from(tpu));
  return found;
}

Accelerators RayProviders::poll(GpuScope scope, Clock::time_point now) {
  if (std::exchange(scope_, scope) != scope) {
    process_.reset();
    next_start_ = now;
    expects_devices_ = scope == GpuScope::Mig;
  }
  if (!process_ && now < next_start_) return {};
  if (const Status status = process_ ? take_output(now) : start(now); !status) {
    process_.reset();
    failures_ = std::min(failures_ + 1, kLongestPauseInIntervals);
    next_start_ = now + interval_ * failures_;
    failed_readings.add();
    outage_.note(status);
  }
  return process_ ? latest_ : Accelerators();
}

Status RayProviders::start(Clock::time_point now) {
  latest_ = {};
  unfinished_line_.clear();
  last_message_.clear();
  reading_due_ = now + kStartTime;
  TRY_ASSIGN(process_,
             ChildProcess::start({python_, "-u", "-c", kProgram,
                                  std::string(kScopeNames.at(static_cast<std::size_t>(scope_))),
                                  std::to_string(interval_.count())}));
  return {};
}

Status RayProviders::take_output(Clock::time_point now) {
  // Check for an exit before reading, so that no output of an ended process is missed.
  const std::optional<int> code = process_->exit_code(Clock::now());
  std::string output = std::move(unfinished_line_);
  for (auto more = process_->read_some(now); more && !more->empty();
       more = process_->read_some(now)) {
    output += *more;
    if (output.size() > kMaxOutputBytes) return invalid("their process writes without end");
  }
  const std::size_t end = output.rfind('\n') + 1;
  unfinished_line_ = output.substr(end);
  for (const std::string_view line : split(std::string_view(output).substr(0, end), '\n'))
    take_line(line, now);

  if (code == 0 && !expects_devices_) {
    process_.reset();
    next_start_ = Deadline::max();
    return {};
  }
  if (code == 0) return failure("they find none");
  if (code) return failure(fmt::format("their process ended with code {}", *code));
  if (now > reading_due_) return failure("their process hangs");
  return {};
}

void RayProviders::take_line(std::string_view line, Clock::time_point now) {
  if (!line.starts_with(kMark)) {
    if (!trim(line).empty()) last_message_ = trim(line).substr(0, 500);
    return;
  }
  expects_devices_ = true;
  auto reading = parse_provider_reading(line.substr(kMark.size()));
  // A provider that fails just reports no devices, so an empty reading counts as a failure.
  if (reading && reading->empty() && scope_ != GpuScope::Mig) reading = failure("they find none");
  if (outage_.note(reading)) {
    failures_ = 0;
  } else {
    failed_readings.add();
  }
  latest_ = reading ? *std::move(reading) : Accelerators();
  reading_due_ = now + interval_ + timeout_;
}

Error RayProviders::failure(std::string_view what) const {
  return fail(ErrorKind::Unavailable, "{}{}{}", what, last_message_.empty() ? "" : ": ",
              last_message_);
}

}  // namespace rayscope
