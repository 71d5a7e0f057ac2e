#pragma once

#include <atomic>
#include <map>
#include <unordered_map>

#include "base/mutex.h"
#include "ray/rpc/rpc_server.h"
#include "simulation/cluster.h"

namespace rayscope::simulation {

struct NodePorts {
  int answering = 0;
  int frozen = 0;
};

// A simulated GCS. It keeps its entries serialised, so it answers faster than a real one would.
class Gcs {
 public:
  Gcs(ClusterSize size, NodePorts ports);

  // Returns the port.
  Result<int> start() { return server_.start({"127.0.0.1"}, 0); }
  // Fills the task table, which starts empty, with serialised TaskEvents.
  void hold_tasks(std::vector<std::string> tasks);
  // How many calls have read a whole table.
  std::int64_t table_reads() const { return table_reads_; }
  std::int64_t calls() const { return calls_; }

 private:
  struct Table {
    std::vector<std::string> entries;
    std::unordered_map<std::string, std::size_t> by_id;

    void add(std::string id, std::string entry);
  };

  void serve(std::string_view service, std::string_view method, RpcServer::Handler handler);
  void serve_all(std::string_view service, std::string_view method, const Table& table,
                 std::uint32_t limit_field);
  void serve_one(std::string_view service, std::string_view method, const Table& table);
  void serve_key_values();

  // serve() holds this around every handler, because a real GCS answers on one thread.
  Mutex mutex_;
  Table nodes_, actors_, workers_, groups_, jobs_;
  Table tasks_ ABSL_GUARDED_BY(mutex_);
  std::map<std::pair<std::string, std::string>, std::string> values_ ABSL_GUARDED_BY(mutex_);
  std::atomic<std::int64_t> table_reads_ = 0;
  std::atomic<std::int64_t> calls_ = 0;
  RpcServer server_{{}};
};

}  // namespace rayscope::simulation
