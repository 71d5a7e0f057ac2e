#pragma once

#include <atomic>
#include <deque>
#include <optional>

#include "base/periodic.h"
#include "net/socket.h"
#include "ray/agent/native_calls.h"
#include "simulation/gcs.h"

namespace rayscope::simulation {

inline constexpr int kObjectsPerNode = 50;

// Simulates every raylet, and every agent but the real ones. They all answer on one port, except
// the frozen raylets, whose port never accepts a connection.
class Nodes {
 public:
  explicit Nodes(ClusterSize size);

  Result<NodePorts> start();
  // From now on each agent says hello to the server, over a connection of its own.
  void greet_server(const GcsClient& gcs);

 private:
  std::string new_objects();

  const ClusterSize size_;
  std::atomic<std::uint64_t> objects_made_ = 0;
  std::optional<Listener> frozen_;
  RpcServer server_{{}};
  std::deque<PushClient> agents_;
  std::optional<Periodic> greeter_;
};

}  // namespace rayscope::simulation
