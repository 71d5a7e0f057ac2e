#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "store/tasks/stored_task.h"

struct sqlite3_stmt;

namespace rayscope {

class Connection;

// Reads and writes single rows of task_rows. This runs twice for every task, so it calls SQLite
// directly and by position. The C++ wrapper counts references for each column.
class TaskRows {
 public:
  using ColumnBits = std::uint64_t;
  struct Found {
    std::int64_t seq = 0;  // 0 if there is no such attempt
    StoredTask task;
  };

  explicit TaskRows(Connection& connection) : connection_(connection) {}

  Found load(const TaskUpdate& of);
  // `state` is the id of the state's name in the strings table.
  void insert(std::int64_t seq, const TaskUpdate& of, const StoredTask& task, std::int64_t state);
  void update(const Found& before, const StoredTask& task, std::int64_t state);

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Finalize>;

  Statement prepare(const std::string& sql);
  void save(sqlite3_stmt* statement, std::int64_t seq, const StoredTask& task, std::int64_t state);
  bool step(sqlite3_stmt* statement);

  Connection& connection_;
  Statement select_;
  Statement insert_;
  std::map<ColumnBits, Statement> updates_;  // by the indexed columns that they leave alone
};

}  // namespace rayscope
