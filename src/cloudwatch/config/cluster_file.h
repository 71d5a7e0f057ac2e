#pragma once

#include <optional>

#include "cloudwatch/config/json_file.h"

namespace rayscope::cloudwatch {

// What a Ray cluster YAML says about CloudWatch.
struct ClusterFile {
  std::string name;
  std::string region;
  std::optional<std::int64_t> max_workers;
  std::string dashboard_name;  // as CloudWatch has it
  // As written, and empty if there is none.
  std::string agent_path;
  std::string dashboard_path;
  std::string alarm_path;
  bool is_named = true;
  // Whether the files are under provider.cloudwatch, where Ray's launcher acts on them too.
  bool uses_rays_integration = false;
};

Result<ClusterFile> parse_cluster_file(const ConfigText& file);

// Whether it can stand in the names of parameters, dashboards and hosts.
bool is_plain_name(std::string_view name);

}  // namespace rayscope::cloudwatch
