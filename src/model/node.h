#pragma once

#include <cstdint>
#include <string>

namespace rayscope {

// How to reach one node.
struct NodeInfo {
  std::string id;  // hex
  std::string ip;
  bool alive = true;
  bool is_head = false;
  int raylet_port = 0;
  int runtime_env_agent_port = 0;
  int metrics_export_port = 0;
  std::int64_t start_time_ms = 0;
  std::int64_t end_time_ms = 0;
};

}  // namespace rayscope
