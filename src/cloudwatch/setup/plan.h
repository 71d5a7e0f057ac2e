#pragma once

#include "cloudwatch/config/agent_file.h"
#include "cloudwatch/config/cluster_file.h"

namespace rayscope::cloudwatch {

inline constexpr int kCommandAttempts = 4;

// The validated contents of a cluster's files.
struct Plan {
  ClusterFile cluster;
  AgentConfig agent;
  std::map<std::string, std::string> parameters;
  std::string dashboard;     // its body, if there is one
  std::vector<Json> alarms;  // the templates for each node
  std::vector<std::string> warnings;
};

Result<Plan> make_plan(const std::string& path);

// How many metric series the plan makes, in words. The first line is the count.
std::vector<std::string> estimate_series(const Plan& plan);

// The start of each log group's name, up to any placeholder.
std::set<std::string> log_group_prefixes(const AgentConfig& agent);

}  // namespace rayscope::cloudwatch
