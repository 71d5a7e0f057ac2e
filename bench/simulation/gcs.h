#pragma once

#include <atomic>
#include <map>
#include <unordered_map>

#include "ray/rpc/rpc_server.h"
#include "simulation/cluster.h"

namespace rayscope::simulation {

struct NodePorts {
  int answering = 0;
  int frozen = 0;
};

// It sends entries that are serialised already, so it answers faster than a real GCS would.
class Gcs {
 public:
  Gcs(ClusterSize size, NodePorts ports);

  // Returns the port.
  Result<int> start() { return server_.start({"127.0.0.1"}, 0); }
  // Until then, its task table is empty.
  void hold_tasks(std::vector<std::string> tasks);
  // Reads of whole tables so far.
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
                 std::uint64_t limit_field);
  void serve_one(std::string_view service, std::string_view method, const Table& table);
  void serve_key_values();

  Table nodes_, actors_, workers_, groups_, jobs_, tasks_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string> values_;
  std::atomic<std::int64_t> table_reads_ = 0;
  std::atomic<std::int64_t> calls_ = 0;
  RpcServer server_{{}};
};

}  // namespace rayscope::simulation
