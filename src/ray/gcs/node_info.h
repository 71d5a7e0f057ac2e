#pragma once

#include "base/text.h"
#include "model/node.h"
#include "ray/gcs.pb.h"

namespace rayscope {

inline constexpr const char* kGetAllNodeInfo = "/ray.rpc.NodeInfoGcsService/GetAllNodeInfo";

inline NodeInfo to_node_info(const ray::rpc::GcsNodeInfo& node) {
  return {.id = to_hex(node.node_id()),
          .ip = node.node_manager_address(),
          .alive = node.state() == ray::rpc::GcsNodeInfo::ALIVE,
          .is_head = node.is_head_node(),
          .raylet_port = node.node_manager_port(),
          .runtime_env_agent_port = node.runtime_env_agent_port(),
          .metrics_export_port = node.metrics_export_port(),
          .start_time_ms = static_cast<std::int64_t>(node.start_time_ms()),
          .end_time_ms = static_cast<std::int64_t>(node.end_time_ms())};
}

}  // namespace rayscope
