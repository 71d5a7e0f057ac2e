#include "agent/cloudwatch_link.h"

#include <map>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr Millis kCallTime = 5s;
constexpr std::string_view kSpace = "rayscope";
constexpr std::string_view kPrefix = "cloudwatch_instance/";

Result<std::set<std::string>> live_instances(const GcsClient& gcs) {
  TRY_ASSIGN(const auto announced, gcs.kv_scan(kSpace, kPrefix, after(kCallTime)));
  TRY_ASSIGN(const auto nodes, gcs.nodes(after(kCallTime)));
  const std::map<std::string, std::string> by_key(announced.begin(), announced.end());
  std::set<std::string> instances;
  for (const NodeInfo& node : nodes) {
    const auto found = by_key.find(std::string(kPrefix) + node.id);
    if (node.alive && found != by_key.end()) instances.insert(found->second);
  }
  return instances;
}

}  // namespace

std::unique_ptr<cloudwatch::Exporter> start_cloudwatch_export(const AgentOptions& options,
                                                              const GcsClient& gcs,
                                                              const Registry* registry) {
  const auto source = env("RAYSCOPE_CLOUDWATCH");
  if (!source) return nullptr;
  cloudwatch::ExportOptions export_options{std::string(trim(*source)), options.node_ip,
                                           options.temp_dir, registry};
  export_options.announce = [&gcs, key = std::string(kPrefix) + options.node_id](const auto& id) {
    return gcs.kv_put(kSpace, key, id, after(kCallTime));
  };
  if (options.is_head) export_options.live_instances = [&gcs] { return live_instances(gcs); };
  return std::make_unique<cloudwatch::Exporter>(std::move(export_options));
}

}  // namespace rayscope
