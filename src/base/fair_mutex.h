#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace rayscope {

// Goes to those who wait in the order they came. With std::mutex, a thread that locks again and
// again can keep the others out for seconds.
class FairMutex {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    const std::uint64_t ticket = next_ticket_++;
    turn_changed_.wait(lock, [&] { return turn_ == ticket; });
  }

  void unlock() {
    const std::scoped_lock lock(mutex_);
    ++turn_;
    turn_changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t turn_ = 0;
};

}  // namespace rayscope
