#pragma once

#include <functional>
#include <string>

#include "base/clock.h"
#include "base/pacer.h"
#include "store/connection.h"
#include "store/tasks/task_writer.h"

namespace rayscope {

// The connection that writes to one database, either a store's file or its copy in memory.
// Only one thread may use it at a time.
class Writer {
 public:
  // An empty path opens a private database in memory.
  Writer(const std::string& path, std::shared_ptr<TaskIdIndex> task_ids) : connection_(path, true) {
    connection_.use_task_ids(std::move(task_ids));
  }

  Connection& connection() { return connection_; }

  // Runs `change` in a transaction. If it throws, the transaction is rolled back.
  void transact(const std::function<void(Connection&, TaskWriter&)>& change);
  // Call this after tasks or strings were changed other than through the TaskWriter.
  void clear_caches() { tasks_.clear_caches(); }

  // Runs one bounded step of retention if `bytes`, the database's size, exceeds `limit`. Returns
  // whether it ran one. After a step that could delete nothing, it pauses for a while.
  bool shrink_once(std::int64_t bytes, std::int64_t limit);
  // Whether the database is over the limit although nothing more may be deleted.
  bool cannot_shrink() const { return cannot_shrink_; }

 private:
  Connection connection_;
  TaskWriter tasks_{connection_};
  Pacer futile_shrinks_{20};
  Clock::time_point next_shrink_;
  bool cannot_shrink_ = false;
};

}  // namespace rayscope
