#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "cloudwatch/config/shared_parameters.h"
#include "cloudwatch/metrics/head_scrapes.h"
#include "cloudwatch/node_secrets.h"
#include "metrics/registry.h"

namespace rayscope::cloudwatch {

struct ExportOptions {
  std::string source;  // the path of a cluster YAML, or ssm:CLUSTER_NAME
  std::string node_ip;
  std::string temp_dir;
  std::string session_name;
  bool is_head = false;
  const Registry* registry = nullptr;
  std::string token;  // the cluster's, to be masked
  RuntimeEnvReader runtime_envs;
  ClusterStore store;
  std::vector<ScrapeTarget> scrape_targets;
  // Tells the head this node's instance id.
  std::function<Status(const std::string&)> announce;
  // The ids that live nodes have announced.
  std::function<Result<std::set<std::string>>()> live_instances;
};

// Sends a node's logs and metrics, and follows changes of the config. It runs on its own
// threads, so a slow call to AWS cannot delay the agent's other work.
class Exporter {
 public:
  explicit Exporter(ExportOptions options);
  // Waits for the last round.
  ~Exporter();

  // Starts the last round: what is left is sent, and the head removes the alarms.
  void begin_stop();

 private:
  class Jobs;
  std::unique_ptr<Jobs> jobs_;
};

}  // namespace rayscope::cloudwatch
