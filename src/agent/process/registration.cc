#include "agent/process/registration.h"

#include "base/json_writer.h"

namespace rayscope {

Status register_agent(const GcsClient& gcs, const AgentOptions& options, int http_port,
                      int rpc_port, Deadline deadline) {
  constexpr std::string_view kSpace = "dashboard";
  const auto entry = [&](std::string_view first) {
    JsonWriter out;
    return out.begin_array().text(first).integer(http_port).integer(rpc_port).end_array().take();
  };
  const std::string by_id = "DASHBOARD_AGENT_ADDR_NODE_ID_PREFIX:" + options.node_id;
  TRY_ASSIGN(const auto stored, gcs.kv_get(kSpace, by_id, deadline));
  if (stored == entry(options.node_ip)) return {};
  // The key that is checked above is written last, so that a failure in between causes a retry.
  TRY(gcs.kv_put(kSpace, "DASHBOARD_AGENT_ADDR_IP_PREFIX:" + options.node_ip,
                 entry(options.node_id), deadline));
  return gcs.kv_put(kSpace, by_id, entry(options.node_ip), deadline);
}

}  // namespace rayscope
