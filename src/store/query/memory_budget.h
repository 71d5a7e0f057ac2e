#pragma once

#include <cstdint>

namespace rayscope {

// Limits the memory that SQLite may allocate on this thread while it exists. SQLite's own limit is
// for the whole process, and would let one query fail all others.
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
