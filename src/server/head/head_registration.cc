#include "server/head/head_registration.h"

#include <filesystem>
#include <fstream>

#include "base/json.h"
#include "base/system.h"
#include "ray/gcs/agent_directory.h"

namespace rayscope {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDiscoveryFile = "prom_metrics_service_discovery.json";

}  // namespace

Result<std::string> service_discovery(LiveCluster& cluster, Deadline deadline) {
  boost::json::array targets;
  for (const NodeInfo& node : cluster.sources().nodes()) {
    if (node.alive && node.metrics_export_port > 0)
      targets.emplace_back(Address{node.ip, node.metrics_export_port}.to_string());
  }
  for (const char* key : {"AutoscalerMetricsAddress", "DashboardMetricsAddress"}) {
    TRY_ASSIGN(const auto address, cluster.gcs().kv_get("", key, deadline));
    if (address) targets.emplace_back(*address);
  }
  const boost::json::object group = {{"labels", boost::json::object{{"job", "ray"}}},
                                     {"targets", targets}};
  return "[" + to_json(group) + "]";
}

Status HeadRegistration::advertise(const GcsClient& gcs, Deadline deadline) const {
  if (metrics_) TRY(gcs.kv_put("", "DashboardMetricsAddress", metrics_->to_string(), deadline));
  return gcs.kv_put("dashboard", "dashboard", dashboard_.to_string(), deadline);
}

Status HeadRegistration::maintain(LiveCluster& cluster, Deadline deadline) {
  std::set<std::string> dead;
  for (const NodeInfo& node : cluster.sources().nodes()) {
    if (node.alive && node.is_head && node.id != head_node_id_) {
      TRY(cluster.gcs().kv_put("job", "head_node_id", node.id, deadline));
      head_node_id_ = node.id;
    }
    if (node.alive) continue;
    if (!forgotten_.contains(node.id)) TRY(forget_agent(cluster.gcs(), node, deadline));
    forgotten_.insert(node.id);
    dead.insert(node.id);
  }
  forgotten_ = std::move(dead);
  TRY_ASSIGN(const std::string targets, service_discovery(cluster, deadline));
  return write_discovery_file(targets);
}

// Newer Ray keeps the file in the session's folder, with a link where older Ray has it.
Status HeadRegistration::write_discovery_file(const std::string& text) {
  const fs::path file = fs::path(options_.session_dir) / kDiscoveryFile;
  const fs::path link = fs::path(options_.session_dir).parent_path() / kDiscoveryFile;
  std::error_code error;
  if (text == written_ && fs::exists(link, error) && fs::exists(file, error)) return {};
  const std::string unfinished = file.string() + ".unfinished";
  if (!(std::ofstream(unfinished) << text << std::flush))
    return fail(ErrorKind::Internal, "cannot write {}: {}", unfinished, errno_text());
  fs::rename(unfinished, file, error);
  if (!error) fs::create_symlink(file, unfinished, error);
  if (!error) fs::rename(unfinished, link, error);
  if (error)
    return fail(ErrorKind::Internal, "cannot write {}: {}", link.string(), error.message());
  written_ = text;
  return {};
}

}  // namespace rayscope
