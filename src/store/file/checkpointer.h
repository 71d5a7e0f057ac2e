#pragma once

#include <atomic>

#include "base/fair_mutex.h"
#include "base/periodic.h"
#include "store/connection.h"

namespace rayscope {

// Moves a store's write-ahead log into its file on a thread of its own. SQLite would do that in the
// writer's thread, which would then spend half its time waiting for the disk.
class Checkpointer {
 public:
  // `file` is a descriptor of the store if that must survive a power cut, and otherwise -1.
  // No other thread may be using `writer`.
  Checkpointer(const std::string& path, int file, Connection& writer, FairMutex& writer_mutex);
  // Waits for the writer's mutex, so its caller must not hold that.
  ~Checkpointer();

  // The caller of the next two must hold the writer's mutex. They return SQLite's result code,
  // which is SQLITE_BUSY if a query was still reading from the log.

  // Empties a log that has outgrown `bytes`, and from now on restarts it well before that.
  int keep_log_within(std::int64_t bytes);
  int empty_log(Millis wait_for_queries);

 private:
  struct Pass {
    int code = 0;
    int pages_left = 0;  // the pages that a running query kept in the log
  };

  Clock::duration step();
  void restart_log();
  Pass checkpoint(int mode, Millis wait_for_queries = 0ms);
  void keep_log_file_up_to(std::int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(writer_mutex_);
  std::int64_t long_log_pages() const;

  const int file_;
  Connection* const writer_ ABSL_PT_GUARDED_BY(writer_mutex_);
  FairMutex& writer_mutex_;
  Mutex own_mutex_;  // taken after the writer's
  Connection own_ ABSL_GUARDED_BY(own_mutex_);
  std::atomic<int> log_pages_ = 0;
  std::atomic<std::int64_t> max_log_bytes_ = INT64_MAX;
  Clock::time_point busy_until_;
  Periodic thread_{[this] { return step(); }};
};

}  // namespace rayscope
