#pragma once

#include <atomic>

#include "base/fair_mutex.h"
#include "base/periodic.h"
#include "store/connection.h"

namespace rayscope {

// Moves a store's write-ahead log into its file on a thread of its own. SQLite would do it in the
// writer's, which then spends half its time waiting for the disk.
class Checkpointer {
 public:
  // `file` is a descriptor of the store if that must survive a power cut, and otherwise -1.
  Checkpointer(const std::string& path, int file, Connection& writer, FairMutex& writer_mutex);
  // Waits for the writer's mutex, so its caller must not hold that.
  ~Checkpointer();

 private:
  Clock::duration step();
  void start_log_over();
  // Returns how many pages a query kept it from moving.
  int move_pages(int mode);

  const int file_;
  Connection& writer_;
  FairMutex& writer_mutex_;
  Connection own_;
  std::atomic<int> log_pages_ = 0;
  Clock::time_point busy_until_;
  Periodic thread_{[this] { return step(); }};
};

}  // namespace rayscope
