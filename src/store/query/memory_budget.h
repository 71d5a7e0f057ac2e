#pragma once

#include <cstdint>

namespace rayscope {

// While one exists, SQLite is refused memory beyond it on this thread. SQLite's own limit is for
// the whole process, and would let one query fail all others.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes);
  MemoryBudget(const MemoryBudget&) = delete;
  MemoryBudget& operator=(const MemoryBudget&) = delete;
  ~MemoryBudget();

  // Call before SQLite is first used.
  static void install_allocator();
};

}  // namespace rayscope
