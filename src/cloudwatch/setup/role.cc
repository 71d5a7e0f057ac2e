#include "cloudwatch/aws/endpoint.h"
#include "cloudwatch/config/parameters.h"
#include "cloudwatch/setup/plan.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {
namespace {

constexpr const char* kRole = "ray-autoscaler-cloudwatch-v1";
constexpr const char* kTrust =
    R"({"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",)"
    R"("Principal":{"Service":"ec2.amazonaws.com"}}]})";

struct Grant {
  std::vector<std::string> actions;
  std::vector<std::string> resources;
  std::set<std::string> namespaces;
};

std::string policy_of(const std::vector<Grant>& grants) {
  JsonWriter out;
  out.begin_object().key("Version").text("2012-10-17").key("Statement").begin_array();
  for (const Grant& grant : grants) {
    if (grant.resources.empty()) continue;
    out.begin_object().key("Effect").text("Allow");
    out.key("Action").texts(grant.actions).key("Resource").texts(grant.resources);
    if (!grant.namespaces.empty()) {
      out.key("Condition").begin_object().key("StringLike").begin_object();
      out.key("cloudwatch:namespace").texts(grant.namespaces).end_object().end_object();
    }
    out.end_object();
  }
  return out.end_array().end_object().take();
}

std::string policy_for(const Plan& plan) {
  const std::string& cluster = plan.cluster.name;
  const std::string& region = plan.cluster.region;
  const auto arn = [&](std::string_view service, std::string_view where, const std::string& what) {
    return fmt::format("arn:{}:{}:{}:*:{}", partition_of(region), service, where, what);
  };
  std::vector<std::string> groups;
  for (const std::string& prefix : log_group_prefixes(plan.agent)) {
    groups.push_back(arn("logs", region, "log-group:" + prefix + "*"));
  }
  return policy_of(
      {{{"logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents",
         "logs:PutRetentionPolicy", "logs:TagResource"},
        groups},
       {{"cloudwatch:PutMetricData"}, {"*"}, {plan.agent.host.space, plan.agent.ray.space}},
       {{"cloudwatch:DescribeAlarms"}, {"*"}},
       {{"cloudwatch:PutMetricAlarm", "cloudwatch:DeleteAlarms", "cloudwatch:TagResource"},
        {arn("cloudwatch", region, "alarm:" + cluster + "-*")}},
       {{"cloudwatch:GetDashboard", "cloudwatch:PutDashboard", "cloudwatch:DeleteDashboards"},
        {arn("cloudwatch", "", "dashboard/" + cluster + "-*")}},
       {{"ssm:GetParameter", "ssm:PutParameter", "ssm:DeleteParameter"},
        {arn("ssm", region, "parameter/" + parameter_name("*", cluster))}}});
}

Result<std::string> call_iam(const Aws& aws, std::string_view operation, Fields form) {
  return aws.call({Service::Iam, operation, "", std::move(form)});
}

Status put_policy(const Aws& aws, const std::string& name, const std::string& policy) {
  TRY(call_iam(aws, "PutRolePolicy",
               {{"RoleName", kRole}, {"PolicyName", name}, {"PolicyDocument", policy}}));
  return {};
}

// Ray adds nothing to a role that exists, so it needs what Ray's launcher would have given it.
Status equip_for_launcher(const Aws& aws) {
  const std::string_view partition = partition_of(aws.region());
  for (const char* policy :
       {"AmazonEC2FullAccess", "AmazonS3FullAccess", "AmazonSSMManagedInstanceCore"}) {
    TRY(call_iam(aws, "AttachRolePolicy",
                 {{"RoleName", kRole},
                  {"PolicyArn", fmt::format("arn:{}:iam::aws:policy/{}", partition, policy)}}));
  }
  return put_policy(
      aws, "ray-launcher",
      policy_of({{{"iam:PassRole"}, {fmt::format("arn:{}:iam::*:role/{}", partition, kRole)}},
                 {{"ssm:SendCommand", "ssm:ListCommandInvocations"}, {"*"}}}));
}

}  // namespace

Result<std::string> least_policy(const std::string& path) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  return policy_for(plan);
}

Status set_up_role(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  const Aws aws(plan.cluster.region, kCommandAttempts);
  const bool writes = !progress.dry_run;
  const std::string description = "For Ray nodes. Made by rayscope.";

  const auto role = call_iam(aws, "GetRole", {{"RoleName", kRole}});
  TRY(unless_missing(role));
  if (!role && writes) {
    TRY(call_iam(
        aws, "CreateRole",
        {{"RoleName", kRole}, {"AssumeRolePolicyDocument", kTrust}, {"Description", description}}));
  }
  const auto profile = call_iam(aws, "GetInstanceProfile", {{"InstanceProfileName", kRole}});
  TRY(unless_missing(profile));
  const bool is_linked = profile && !xml_text(*profile, "RoleName").empty();
  // Linking comes last, so this also finishes a run that was cut short.
  if (writes && !is_linked && (!role || xml_text(*role, "Description") == description)) {
    TRY(equip_for_launcher(aws));
  }
  progress.item({"role", kRole, role ? "keep" : "create"});

  // The role serves every region, and clusters in two of them may have one name.
  constexpr std::size_t kLongestName = 128;
  const std::string policy =
      fmt::format("rayscope-{}-{}", plan.cluster.region, plan.cluster.name).substr(0, kLongestName);
  if (writes) TRY(put_policy(aws, policy, policy_for(plan)));
  progress.item({"policy", policy, "put"});

  if (writes && !profile)
    TRY(call_iam(aws, "CreateInstanceProfile", {{"InstanceProfileName", kRole}}));
  if (writes && !is_linked) {
    TRY(call_iam(aws, "AddRoleToInstanceProfile",
                 {{"InstanceProfileName", kRole}, {"RoleName", kRole}}));
  }
  progress.item({"profile", kRole, is_linked ? "keep" : "create"});
  return {};
}

}  // namespace rayscope::cloudwatch
