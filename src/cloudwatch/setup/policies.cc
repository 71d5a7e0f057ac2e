#include "cloudwatch/setup/policies.h"

#include "aws/partition.h"
#include "base/text.h"
#include "cloudwatch/config/parameters.h"

namespace rayscope::cloudwatch {
namespace {

// Writes ARNs in a region's partition.
class Arns {
 public:
  explicit Arns(std::string_view region)
      : region_(region), partition_(aws::partition_of(region).name) {}

  std::string regional(std::string_view service, std::string_view resource) const {
    return at(service, region_, "*", resource);
  }
  std::string global(std::string_view service, std::string_view resource) const {
    return at(service, "", "*", resource);
  }
  std::string at(std::string_view service, std::string_view region, std::string_view account,
                 std::string_view resource) const {
    return fmt::format("arn:{}:{}:{}:{}:{}", partition_, service, region, account, resource);
  }
  std::string service_linked_role(std::string_view name) const {
    return global("iam", fmt::format("role/aws-service-role/*/{}", name));
  }

 private:
  std::string_view region_;
  std::string_view partition_;
};

// PutMetricAlarm makes these roles for actions on an instance or in Systems Manager.
std::vector<std::string> roles_for_alarm_actions(const Plan& plan, const Arns& arns) {
  std::set<std::string> roles;
  for (const Json& alarm : plan.alarms) {
    for (const char* list : {"AlarmActions", "OKActions", "InsufficientDataActions"}) {
      for (const Json& action : elements(member(alarm, list))) {
        const std::string_view service = split(text_of(action), ':').at(2);
        if (service == "automate" || service == "swf") {
          roles.insert(arns.service_linked_role("AWSServiceRoleForCloudWatchEvents*"));
        } else if (service == "ssm" || service == "ssm-incidents") {
          roles.insert(arns.service_linked_role("AWSServiceRoleForCloudWatchAlarms_ActionSSM*"));
        }
      }
    }
  }
  return {roles.begin(), roles.end()};
}

// Ray's integration puts alarms under the names in the file, which need not start as ours do.
std::vector<std::string> alarms_that_ray_puts(const Plan& plan, const Arns& arns) {
  const auto stored = plan.parameters.find(parameter_name("alarm", plan.cluster.name));
  if (!plan.cluster.uses_rays_integration || stored == plan.parameters.end()) return {};
  const Json file = *parse_json(stored->second);
  std::vector<std::string> alarms;
  for (const Json& alarm : elements(file)) {
    const std::string name = replace_all(text_of(member(alarm, "AlarmName")), "{instance_id}", "*");
    if (name.starts_with(plan.cluster.name + "-")) continue;
    alarms.push_back(arns.regional("cloudwatch", "alarm:" + name));
  }
  return alarms;
}

}  // namespace

Grants exporter_grants(const Plan& plan) {
  const std::string& cluster = plan.cluster.name;
  const Arns arns(plan.cluster.region);
  std::vector<std::string> groups;
  for (const std::string& prefix : log_group_prefixes(plan.agent)) {
    groups.push_back(arns.regional("logs", "log-group:" + prefix + "*"));
  }
  return {{{"logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents",
            "logs:PutRetentionPolicy", "logs:TagResource"},
           groups},
          {{"cloudwatch:PutMetricData"},
           {"*"},
           "cloudwatch:namespace",
           {plan.agent.host.space, plan.agent.ray.space}},
          {{"cloudwatch:DescribeAlarms"}, {"*"}},
          {{"cloudwatch:PutMetricAlarm", "cloudwatch:DeleteAlarms", "cloudwatch:TagResource"},
           {arns.regional("cloudwatch", "alarm:" + cluster + "-*")}},
          {{"iam:CreateServiceLinkedRole"}, roles_for_alarm_actions(plan, arns)},
          {{"cloudwatch:GetDashboard", "cloudwatch:PutDashboard", "cloudwatch:DeleteDashboards"},
           {arns.global("cloudwatch", "dashboard/" + cluster + "-*")}},
          {{"ssm:GetParameter", "ssm:PutParameter", "ssm:DeleteParameter"},
           {arns.regional("ssm", "parameter/" + parameter_name("*", cluster))}}};
}

Grants autoscaler_grants(const Plan& plan) {
  const Arns arns(plan.cluster.region);
  const std::string instances = arns.regional("ec2", "instance/*");
  std::vector<std::string> actions{"ec2:CreateTags", "ec2:StartInstances", "ec2:StopInstances",
                                   "ec2:TerminateInstances"};
  if (plan.cluster.uses_rays_integration) actions.emplace_back("ssm:SendCommand");
  return {
      {{"ec2:RunInstances"}, {instances}, "aws:RequestTag/ray-cluster-name", {plan.cluster.name}},
      {actions, {instances}, "aws:ResourceTag/ray-cluster-name", {plan.cluster.name}},
      {{"cloudwatch:PutMetricAlarm"}, alarms_that_ray_puts(plan, arns)}};
}

Grants common_autoscaler_grants(std::string_view region) {
  const Arns arns(region);
  // A launch needs permission for the instance and for each resource that it uses. Snapshots are
  // left out: with them a node could mount a copy of any disk in the account.
  std::vector<std::string> parts{arns.at("ec2", "*", "", "image/*")};
  for (const char* kind :
       {"capacity-reservation", "key-pair", "launch-template", "network-interface",
        "placement-group", "security-group", "spot-instances-request", "subnet", "volume"}) {
    parts.push_back(arns.at("ec2", "*", "*", fmt::format("{}/*", kind)));
  }
  return {
      // All but the first are for `ray exec --stop`, where the head checks the config anew.
      {{"ec2:DescribeInstances", "ec2:DescribeInstanceTypes", "ec2:DescribeLaunchTemplateVersions",
        "ec2:DescribeSecurityGroups", "ec2:DescribeSubnets"},
       {"*"}},
      {{"ec2:RunInstances"}, parts},
      {{"ec2:CreateTags"}, {"*"}, "ec2:CreateAction", {"RunInstances"}},
      {{"iam:PassRole"}, {arns.global("iam", fmt::format("role/{}", kRole))}},
      // An account's first Spot instance makes this role.
      {{"iam:CreateServiceLinkedRole"}, {arns.service_linked_role("AWSServiceRoleForEC2Spot")}},
      // Amazon's public parameters, for `ImageId: resolve:ssm:...`.
      {{"ssm:GetParameters"}, {arns.at("ssm", "*", "", "parameter/aws/service/*")}}};
}

Grants common_integration_grants(std::string_view region) {
  return {{{"ec2:DescribeImages", "ec2:DescribeInstanceStatus", "ssm:ListCommandInvocations",
            // For Amazon's agent.
            "ec2:DescribeTags", "ec2:DescribeVolumes",
            // For Systems Manager's agent, which takes the commands.
            "ssm:UpdateInstanceInformation", "ssmmessages:*", "ec2messages:*"},
           {"*"}},
          {{"ssm:SendCommand"},
           {Arns(region).at("ssm", "*", "", "document/AmazonCloudWatch-ManageAgent")}},
          {{"ssm:GetParameters"},
           {Arns(region).at("ssm", "*", "*", "parameter/AmazonCloudWatch-ray_*")}}};
}

std::string policy_document(const Grants& grants) {
  JsonWriter out;
  out.begin_object().key("Version").text("2012-10-17").key("Statement").begin_array();
  for (const Grant& grant : grants) {
    if (grant.resources.empty()) continue;
    out.begin_object().key("Effect").text("Allow");
    out.key("Action").texts(grant.actions).key("Resource").texts(grant.resources);
    if (!grant.condition_key.empty()) {
      out.key("Condition").begin_object().key("StringLike").begin_object();
      out.key(grant.condition_key).texts(grant.condition_values).end_object().end_object();
    }
    out.end_object();
  }
  return out.end_array().end_object().take();
}

}  // namespace rayscope::cloudwatch
