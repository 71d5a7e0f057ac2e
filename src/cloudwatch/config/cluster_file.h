#pragma once

#include <optional>

#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {

// What a Ray cluster YAML says about CloudWatch.
struct ClusterFile {
  std::string name;
  std::string region;
  std::optional<std::int64_t> max_workers;
  std::string dashboard_name;  // the full name, which starts with the cluster's
  // The paths are as the file has them. A path is empty if the file gives none.
  std::string agent_path;
  std::string dashboard_path;
  std::string alarm_path;
  bool is_named = true;  // false if cluster_name is absent
  // Whether the files are under provider.cloudwatch, where Ray's launcher acts on them too.
  bool uses_rays_integration = false;
};

Result<ClusterFile> parse_cluster_file(const ConfigText& file);

// Whether `name` is safe to use in the names of parameters, dashboards and hosts.
bool is_plain_name(std::string_view name);

}  // namespace rayscope::cloudwatch
