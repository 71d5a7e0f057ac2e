#include "agent/cloudwatch_link.h"

#include <map>

#include "base/system.h"
#include "base/text.h"
#include "net/token.h"
#include "ray/nodes/node_reads.h"

namespace rayscope {
namespace {

constexpr Millis kCallTime = 5s;
constexpr Millis kRuntimeEnvTime = 1s;  // short, because log export waits for this call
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

// The reader asks the GCS for the port of this node's runtime environment agent, and caches it.
cloudwatch::RuntimeEnvReader runtime_env_reader(const GcsClient& gcs, const std::string& node_id) {
  return [&gcs, node_id, own = NodeInfo()]() mutable -> Result<std::vector<std::string>> {
    if (own.runtime_env_agent_port <= 0) {
      TRY_ASSIGN(const auto nodes, gcs.nodes(after(kCallTime)));
      const auto found = std::ranges::find(nodes, node_id, &NodeInfo::id);
      if (found != nodes.end()) own = *found;
    }
    std::vector<std::string> texts;
    if (own.runtime_env_agent_port <= 0) return texts;  // the raylet has yet to register
    TRY_ASSIGN(
        const NodeRead read,
        read_runtime_envs(own, gcs.credentials(), {.show_env_vars = true}, after(kRuntimeEnvTime)));
    const ResourceSpec& spec = spec_of(Resource::RuntimeEnvs);
    for (const Row& row : read.rows) {
      texts.emplace_back(text_in(row[spec.index_of(spec.column("runtime_env"))]));
    }
    return texts;
  };
}

// The head's other scrape targets, which Ray's service discovery file lists beside the nodes.
std::vector<cloudwatch::ScrapeTarget> head_targets(const GcsClient& gcs) {
  const auto target = [&](const char* name, const char* key) {
    return cloudwatch::ScrapeTarget{name,
                                    [&gcs, key] { return gcs.kv_get("", key, after(kCallTime)); },
                                    bearer_headers(gcs.credentials().token)};
  };
  return {target("autoscaler", "AutoscalerMetricsAddress"),
          target("dashboard", "DashboardMetricsAddress")};
}

}  // namespace

std::unique_ptr<cloudwatch::Exporter> start_cloudwatch_export(const AgentOptions& options,
                                                              const GcsClient& gcs,
                                                              const Registry* registry) {
  const auto source = env("RAYSCOPE_CLOUDWATCH");
  if (!source) return nullptr;
  cloudwatch::ExportOptions export_options{std::string(trim(*source)),
                                           options.node_ip,
                                           options.temp_dir,
                                           options.session_name,
                                           options.is_head,
                                           registry,
                                           gcs.credentials().token,
                                           runtime_env_reader(gcs, options.node_id)};
  export_options.store = {
      [&gcs](const auto& key) { return gcs.kv_get(kSpace, key, after(kCallTime)); },
      [&gcs](const auto& key, const auto& value) {
        return gcs.kv_put(kSpace, key, value, after(kCallTime));
      }};
  if (options.is_head) export_options.scrape_targets = head_targets(gcs);
  export_options.announce = [&gcs, key = std::string(kPrefix) + options.node_id](const auto& id) {
    return gcs.kv_put(kSpace, key, id, after(kCallTime));
  };
  export_options.live_instances = [&gcs] { return live_instances(gcs); };
  return std::make_unique<cloudwatch::Exporter>(std::move(export_options));
}

}  // namespace rayscope
