#include "metrics/host/cpu.h"

#include <cmath>
#include <set>

#include "base/text.h"

namespace rayscope {
namespace {

// Counts the CPUs in a cpuset list. For example, "0-3,8" has five.
std::optional<double> count_cpu_list(std::string_view list) {
  double count = 0;
  for (const std::string_view range : split(trim(list), ',')) {
    const auto ends = split(range, '-');
    if (ends.empty()) return {};
    const auto first = parse_double(ends.front());
    const auto last = parse_double(ends.back());
    if (!first || !last) return {};
    count += *last - *first + 1;
  }
  return count > 0 ? std::optional(count) : std::nullopt;
}

int count_physical_cores(const std::string& cpuinfo) {
  std::set<std::pair<std::string_view, std::string_view>> cores;
  std::string_view package;
  for (const std::string_view line : split(cpuinfo, '\n')) {
    if (line.starts_with("physical id")) package = line;
    if (line.starts_with("core id")) cores.emplace(package, line);
  }
  return static_cast<int>(cores.size());
}

}  // namespace

CpuCollector::CpuCollector(HostRoots roots, bool in_pod)
    : roots_(std::move(roots)),
      in_pod_(in_pod),
      physical_cores_(count_physical_cores(read_host_file(roots_.proc + "/cpuinfo"))) {}

std::optional<double> CpuCollector::container_limit() const {
  std::string quota_and_period = read_host_file(roots_.cgroup("cpu.max"));
  if (quota_and_period.empty()) {
    quota_and_period = read_host_file(roots_.cgroup("cpu/cpu.cfs_quota_us")) + " " +
                       read_host_file(roots_.cgroup("cpu/cpu.cfs_period_us"));
  }
  auto limit = count_cpu_list(read_host_file(roots_.cgroup("cpuset.cpus.effective")));
  if (!limit) limit = count_cpu_list(read_host_file(roots_.cgroup("cpuset/cpuset.cpus")));
  const auto words = words_of(quota_and_period);
  const double quota = number_at(words, 0);
  const double period = number_at(words, 1);
  if (quota <= 0 || period <= 0) return limit;
  return std::min(quota / period, limit.value_or(quota / period));
}

std::optional<double> CpuCollector::container_seconds() const {
  if (const auto ns = read_host_number(roots_.cgroup("cpuacct/cpuacct.usage"))) return *ns / 1e9;
  const auto us = keyed_number(read_host_file(roots_.cgroup("cpu.stat")), "usage_usec");
  return us ? std::optional(*us / 1e6) : std::nullopt;
}

CpuStats CpuCollector::collect(Clock::time_point now) {
  // Columns of the "cpu" line in /proc/stat.
  constexpr std::size_t kIdle = 4;
  constexpr std::size_t kIoWait = 5;
  constexpr std::size_t kSteal = 8;  // the later guest columns repeat part of the user time
  const std::string stat = read_host_file(roots_.proc + "/stat");
  double host_cpus = 0;
  std::vector<std::string_view> ticks;
  for (const std::string_view line : split(stat, '\n')) {
    if (line.starts_with("cpu ")) {
      ticks = words_of(line);
    } else if (line.starts_with("cpu")) {
      ++host_cpus;
    }
  }
  double all = 0;
  for (std::size_t column = 1; column <= kSteal; ++column) all += number_at(ticks, column);
  const double idle = number_at(ticks, kIdle) + number_at(ticks, kIoWait);
  const double all_rate = all_ticks_.update(now, all).per_second;
  const double busy_rate = busy_ticks_.update(now, all - idle).per_second;
  double share = all_rate > 0 ? busy_rate / all_rate : 0;

  CpuStats stats;
  stats.count = std::min(host_cpus, container_limit().value_or(host_cpus));
  if ((in_pod_ || stats.count < host_cpus) && stats.count > 0) {
    if (const auto seconds = container_seconds()) {
      share = container_use_.update(now, *seconds).per_second / stats.count;
    }
  }
  stats.percent = std::round(std::min(share, 1.0) * 1000) / 10;
  stats.physical_cores = physical_cores_ > 0 ? physical_cores_ : static_cast<int>(host_cpus);
  const std::string load = read_host_file(roots_.proc + "/loadavg");
  const auto averages = words_of(load);
  stats.load = {number_at(averages, 0), number_at(averages, 1), number_at(averages, 2)};
  return stats;
}

double read_boot_time(const HostRoots& roots) {
  return keyed_number(read_host_file(roots.proc + "/stat"), "btime").value_or(0);
}

}  // namespace rayscope
