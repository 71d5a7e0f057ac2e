#include "store/query/memory_budget.h"

#include <malloc.h>
#include <sqlite3.h>

#include <cstdlib>
#include <optional>

namespace rayscope {
namespace {

thread_local std::optional<std::int64_t> bytes_left;

int size_of(void* block) {
  return static_cast<int>(malloc_usable_size(block));
}

void* resize(void* block, int size) {
  if (!bytes_left) return std::realloc(block, size);
  const int before = size_of(block);
  void* resized = size - before > *bytes_left ? nullptr : std::realloc(block, size);
  if (resized != nullptr) *bytes_left -= size_of(resized) - before;
  return resized;
}

void release(void* block) {
  if (bytes_left) *bytes_left += size_of(block);
  std::free(block);
}

}  // namespace

MemoryBudget::MemoryBudget(std::int64_t bytes) {
  bytes_left = bytes;
}

MemoryBudget::~MemoryBudget() {
  bytes_left.reset();
}

void MemoryBudget::install_allocator() {
  static const sqlite3_mem_methods kMethods = {
      .xMalloc = [](int size) { return resize(nullptr, size); },
      .xFree = release,
      .xRealloc = resize,
      .xSize = size_of,
      .xRoundup = [](int size) { return (size + 7) / 8 * 8; },
      .xInit = [](void*) { return SQLITE_OK; },
      .xShutdown = [](void*) {}};
  sqlite3_config(SQLITE_CONFIG_MALLOC, &kMethods);
}

}  // namespace rayscope
