#include "processes/rays_node_stats.h"

#include <algorithm>
#include <cmath>

#include "processes/process_names.h"

namespace rayscope {
namespace {

ProcessReading::Count count_at(const Json& object, std::string_view key, double scale = 1) {
  const std::optional<double> number = number_of(member(object, key));
  if (!number) return std::nullopt;
  return std::llround(std::clamp(*number * scale, 0.0, 1e18));
}

ProcessReading reading_in(const Json& process, bool has_gpus) {
  std::vector<std::string> command;
  for (const Json& word : elements(member(process, "cmdline"))) {
    if (!text_of(word).empty()) command.emplace_back(text_of(word));
  }
  const std::string_view daemon = daemon_name(command);
  const bool is_worker = !command.empty() && command[0].starts_with("ray::");
  const Json& times = member(process, "cpuTimes");
  const std::int64_t resident = count_at(member(process, "memoryInfo"), "rss").value_or(0);
  const ProcessReading::Count shared = count_at(member(process, "memoryInfo"), "shared");
  const std::int64_t start_ms = count_at(process, "createTime", 1000).value_or(0);
  const auto seconds = [&](std::string_view key) {
    return static_cast<double>(count_at(times, key, 1000).value_or(0)) / 1000;
  };
  ProcessReading reading{
      .pid = static_cast<int>(count_at(process, "pid").value_or(0)),
      .start_mark = start_ms,
      .start_ms = start_ms,
      .kind = !daemon.empty() ? "DAEMON" : (is_worker ? "WORKER" : "DRIVER"),
      .name = daemon.empty() ? name_of_command(command) : std::string(daemon),
      .cpu_seconds = seconds("user") + seconds("system"),
      .ended_children_cpu_seconds = seconds("childrenUser") + seconds("childrenSystem"),
      .reported_cpu_percent = count_at(process, "cpuPercent"),
      .memory = std::max<std::int64_t>(0, resident - shared.value_or(0)),
      .shared_memory = shared,
      .open_files = count_at(process, "numFds")};
  // Ray gives 0 for a process that the GPU's driver lists under another pid, as in a container.
  if (const auto bytes = count_at(process, "gpuMemoryUsage", 1 << 20); has_gpus && bytes > 0)
    reading.gpu_memory = bytes;
  return reading;
}

}  // namespace

std::vector<ProcessReading> readings_in_node_stats(const Json& stats) {
  const bool has_gpus = !elements(member(stats, "gpus")).empty();
  std::vector<ProcessReading> readings;
  for (const Json& worker : elements(member(stats, "workers")))
    readings.push_back(reading_in(worker, has_gpus));
  for (const char* daemon : {"raylet", "agent", "gcs"})
    readings.push_back(reading_in(member(stats, daemon), has_gpus));
  std::erase_if(readings, [](const ProcessReading& reading) { return reading.pid <= 0; });
  return readings;
}

}  // namespace rayscope
