#include "cloudwatch/config/parameters.h"

#include <re2/re2.h>

#include "base/text.h"

namespace rayscope::cloudwatch {
namespace {

// Ray's launcher stores a file with the head's id in the place of {instance_id}, which would send
// every node's logs to the head's stream. Its copy has Python's spaces after commas; ours has none.
std::string with_placeholder_restored(const std::string& value) {
  static const RE2 kInstanceId(R"((i-[0-9a-f]{17}))");
  const auto json = parse_json(value);
  std::string head;
  if (!json || parameter_value(*json) == value || !RE2::PartialMatch(value, kInstanceId, &head)) {
    return value;
  }
  return replace_all(value, head, "{instance_id}");
}

Result<std::optional<ConfigText>> fetch_file(const Aws& aws, const std::string& name) {
  TRY_ASSIGN(const auto value, get_parameter(aws, name));
  if (!value) return std::optional<ConfigText>();
  return std::optional(ConfigText{name, with_placeholder_restored(*value)});
}

}  // namespace

std::string parameter_name(std::string_view kind, std::string_view cluster) {
  return fmt::format("AmazonCloudWatch-ray_{}_config_{}", kind, cluster);
}

std::string parameter_value(const Json& config) {
  // SSM refuses two opening braces, which in JSON can occur only inside a string.
  return replace_all(to_json(config), "{{", "\\u007b\\u007b");
}

Result<std::optional<std::string>> get_parameter(const Aws& aws, const std::string& name) {
  const auto reply = aws.call(Service::Ssm, "GetParameter", {{"Name", name}});
  TRY(unless_missing(reply));
  if (!reply) return std::optional<std::string>();
  return std::optional(std::string(text_of(member(member(*reply, "Parameter"), "Value"))));
}

Status put_parameter(const Aws& aws, const std::string& name, const std::string& value) {
  TRY(aws.call(Service::Ssm, "PutParameter",
               {{"Name", name},
                {"Value", value},
                {"Type", "String"},
                {"Overwrite", true},
                {"Tier", "Intelligent-Tiering"}}));
  return {};
}

Status delete_parameter(const Aws& aws, const std::string& name) {
  return unless_missing(aws.call(Service::Ssm, "DeleteParameter", {{"Name", name}}));
}

Result<ConfigSet> fetch_config_set(const Aws& aws, const std::string& cluster) {
  ConfigSet set{{cluster, aws.region()}};
  TRY_ASSIGN(set.agent, fetch_file(aws, parameter_name("agent", cluster)));
  TRY_ASSIGN(set.alarms, fetch_file(aws, parameter_name("alarm", cluster)));
  return set;
}

}  // namespace rayscope::cloudwatch
