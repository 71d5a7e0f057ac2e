#pragma once

#include <atomic>
#include <mutex>

#include "base/fair_mutex.h"
#include "base/periodic.h"
#include "store/connection.h"

namespace rayscope {

// Moves a store's write-ahead log into its file on a thread of its own. SQLite would do it in the
// writer's, which then spends half its time waiting for the disk.
class Checkpointer {
 public:
  // `file` is a descriptor of the store if that must survive a power cut, and otherwise -1.
  // No other thread may be using `writer`.
  Checkpointer(const std::string& path, int file, Connection& writer, FairMutex& writer_mutex);
  // Waits for the writer's mutex, so its caller must not hold that.
  ~Checkpointer();

  // These two are for the holder of the writer's mutex, and return SQLite's result code. That is
  // SQLITE_BUSY if a query went on reading from the log.

  // Empties a log that has outgrown `bytes`, and from now on starts it over well before that.
  int keep_log_within(std::int64_t bytes);
  int empty_log(Millis wait_for_queries);

 private:
  struct Pass {
    int code = 0;
    int pages_left = 0;  // that a query kept it from moving
  };

  Clock::duration step();
  void start_log_over();
  Pass move_pages(int mode, Millis wait_for_queries = 0ms);
  void keep_log_file_up_to(std::int64_t bytes);
  std::int64_t long_log_pages() const;

  const int file_;
  Connection& writer_;
  FairMutex& writer_mutex_;
  std::mutex own_mutex_;  // taken after the writer's
  Connection own_;
  std::atomic<int> log_pages_ = 0;
  std::atomic<std::int64_t> max_log_bytes_ = INT64_MAX;
  Clock::time_point busy_until_;
  Periodic thread_{[this] { return step(); }};
};

}  // namespace rayscope
