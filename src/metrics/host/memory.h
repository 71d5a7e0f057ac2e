#pragma once

#include "metrics/host/host_files.h"

namespace rayscope {

// In bytes.
struct MemoryUse {
  double used = 0;
  double total = 0;

  double percent() const { return total > 0 ? 100 * used / total : 0; }
};

struct MemoryStats {
  MemoryUse host;
  std::optional<MemoryUse> container;  // without the page cache, which the kernel can take back
  MemoryUse swap;
  double shared = 0;

  MemoryUse node() const { return container.value_or(host); }
};

MemoryStats collect_memory(const HostRoots& roots);

}  // namespace rayscope
