#pragma once

#include "cloudwatch/config/cluster_file.h"

namespace rayscope::cloudwatch {

// A parsed cluster YAML, with the unparsed text of the JSON files that it names.
struct ConfigSet {
  ClusterFile cluster;
  std::optional<ConfigText> agent;
  std::optional<ConfigText> dashboard;
  std::optional<ConfigText> alarms;

  // {cluster_name} and {region}.
  Placeholders placeholders() const;
};

Result<ClusterFile> load_cluster_file(const std::string& path);
// The JSON files are looked for in the working directory, as Ray does, and then beside the YAML.
Result<ConfigSet> load_config_set(const std::string& path);

}  // namespace rayscope::cloudwatch
