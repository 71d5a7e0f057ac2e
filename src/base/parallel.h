#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace rayscope {

// Calls `job` with each index below `count`, on a bounded number of threads, and waits for all.
inline void in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  constexpr std::size_t kMaxThreads = 128;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) job(index);
  };
  std::vector<std::jthread> threads;
  while (threads.size() + 1 < std::min(count, kMaxThreads)) threads.emplace_back(work);
  work();
}

}  // namespace rayscope
