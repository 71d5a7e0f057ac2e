#include "metrics/host/memory.h"

#include <algorithm>

namespace rayscope {
namespace {

struct CgroupFiles {
  const char* usage;
  const char* limit;
  const char* stat;
  const char* inactive_cache_key;
  const char* active_cache_key;
};

constexpr CgroupFiles kCgroupV1{"memory/memory.usage_in_bytes", "memory/memory.limit_in_bytes",
                                "memory/memory.stat", "total_inactive_file", "total_active_file"};
constexpr CgroupFiles kCgroupV2{"memory.current", "memory.max", "memory.stat", "inactive_file",
                                "active_file"};

MemoryUse within(double used, double total) {
  total = std::max(total, 0.0);
  return {std::clamp(used, 0.0, total), total};
}

std::optional<MemoryUse> read_cgroup(const HostRoots& roots, const CgroupFiles& files,
                                     double host_total) {
  const auto usage = read_host_number(roots.cgroup(files.usage));
  if (!usage) return {};
  const std::string stat = read_host_file(roots.cgroup(files.stat));
  const double cache = keyed_number(stat, files.inactive_cache_key).value_or(0) +
                       keyed_number(stat, files.active_cache_key).value_or(0);
  const double limit = read_host_number(roots.cgroup(files.limit)).value_or(host_total);
  return within(*usage - cache, std::min(limit, host_total));
}

MemoryUse read_swap(const HostRoots& roots, const MemoryUse& host_swap) {
  if (host_swap.total == 0) return host_swap;
  const auto number = [&](const char* file) { return read_host_number(roots.cgroup(file)); };
  if (const auto used = number("memory.swap.current")) {
    const double limit = number("memory.swap.max").value_or(host_swap.total);
    return within(*used, std::min(limit, host_swap.total));
  }
  // cgroup v1 counts memory and swap together.
  const auto both_used = number("memory/memory.memsw.usage_in_bytes");
  const auto both_limit = number("memory/memory.memsw.limit_in_bytes");
  if (!both_used || !both_limit) return host_swap;
  constexpr double kNoLimit = 1e18;
  const double limit =
      *both_limit > kNoLimit ? host_swap.total : *both_limit - number(kCgroupV1.limit).value_or(0);
  return within(*both_used - number(kCgroupV1.usage).value_or(0), std::min(limit, host_swap.total));
}

}  // namespace

MemoryStats collect_memory(const HostRoots& roots) {
  const std::string meminfo = read_host_file(roots.proc + "/meminfo");
  const auto bytes = [&](std::string_view key) {
    return keyed_number(meminfo, key).value_or(0) * 1024;
  };
  MemoryStats stats;
  const double total = bytes("MemTotal:");
  stats.host = within(total - bytes("MemAvailable:"), total);
  stats.shared = bytes("Shmem:");
  stats.container = read_cgroup(roots, kCgroupV1, total);
  if (!stats.container) stats.container = read_cgroup(roots, kCgroupV2, total);
  const double swap = bytes("SwapTotal:");
  stats.swap = read_swap(roots, within(swap - bytes("SwapFree:"), swap));
  return stats;
}

}  // namespace rayscope
