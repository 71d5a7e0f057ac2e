#pragma once

#include "cloudwatch/aws_client.h"
#include "cloudwatch/config/config_set.h"

// A cluster's files in SSM Parameter Store.
namespace rayscope::cloudwatch {

inline constexpr std::size_t kMaxParameterBytes = 8192;

// The name that Ray's launcher gives the parameter. `kind` is agent, dashboard or alarm.
std::string parameter_name(std::string_view kind, std::string_view cluster);

std::string parameter_value(const Json& config);

Result<std::optional<std::string>> get_parameter(const Aws& aws, const std::string& name);
Status put_parameter(const Aws& aws, const std::string& name, const std::string& value);
Status delete_parameter(const Aws& aws, const std::string& name);

// Fetches the agent and alarm files. Agents do not need the dashboard.
Result<ConfigSet> fetch_config_set(const Aws& aws, const std::string& cluster);

}  // namespace rayscope::cloudwatch
