#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "store/reader.h"
#include "store/row_writer.h"
#include "store/task_writer.h"

namespace rayscope {

// The one SQLite database behind every answer: one writer, and readers that never wait for it.
// In memory, which serves one command, readers share the writer's connection.
class Store {
 public:
  // An empty path keeps it in memory.
  static Result<std::unique_ptr<Store>> open(const std::string& path);
  ~Store();

  Status read(Deadline deadline, const std::function<void(Reader&)>& use);

  Status write(const RowBatch& batch);
  Status apply(std::span<const TaskUpdate> updates, TaskCensus* census = nullptr);
  Result<TaskCensus> begin_census();
  Status end_census(const TaskCensus& census);
  // Keeps at most `keep` rows of the resource, and returns how many it deleted.
  Result<std::int64_t> trim(Resource resource, std::int64_t keep);

 private:
  explicit Store(std::string path);
  Status transact(const std::function<void()>& change);
  std::unique_ptr<Connection> borrow_reader();
  void return_reader(std::unique_ptr<Connection> reader);

  const std::string path_;
  std::mutex writer_mutex_;
  std::unique_ptr<Connection> writer_;
  TaskWriter tasks_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<Connection>> idle_readers_;
};

}  // namespace rayscope
