#include "base/text.h"
#include "cloudwatch/aws_client.h"
#include "cloudwatch/setup/policies.h"
#include "cloudwatch/setup/setup.h"

namespace rayscope::cloudwatch {
namespace {

constexpr const char* kDescription = "For Ray nodes. Made by rayscope.";
constexpr const char* kTrust =
    R"({"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",)"
    R"("Principal":{"Service":"ec2.amazonaws.com"}}]})";
constexpr std::size_t kLongestPolicyName = 128;

Result<std::string> call_iam(const Aws& aws, std::string_view operation, Fields form) {
  return aws.call({Service::Iam, operation, "", std::move(form)});
}

Status put_policy(const Aws& aws, const std::string& name, const Grants& grants,
                  const Progress& progress) {
  Item item{"policy", name, "put"};
  for (const Grant& grant : grants) {
    if (grant.resources.empty()) continue;
    std::string line = join(grant.actions, ", ") + " on " + join(grant.resources, ", ");
    if (!grant.condition_key.empty()) {
      line +=
          fmt::format(" if {} is {}", grant.condition_key, join(grant.condition_values, " or "));
    }
    item.details.push_back(std::move(line));
  }
  if (!progress.dry_run) {
    TRY(call_iam(
        aws, "PutRolePolicy",
        {{"RoleName", kRole}, {"PolicyName", name}, {"PolicyDocument", policy_document(grants)}}));
  }
  progress.item(item);
  return {};
}

// The autoscaler's permissions are added only to a role that rayscope created.
Status put_policies(const Aws& aws, const Plan& plan, bool role_is_ours, const Progress& progress) {
  const std::string& region = plan.cluster.region;
  Grants grants = exporter_grants(plan);
  if (role_is_ours) {
    TRY(put_policy(aws, "rayscope-autoscaler", common_autoscaler_grants(region), progress));
    if (plan.cluster.uses_rays_integration) {
      TRY(put_policy(aws, "rayscope-ray-integration", common_integration_grants(region), progress));
    }
    std::ranges::move(autoscaler_grants(plan), std::back_inserter(grants));
  }
  // The role serves every region, and clusters in two of them may have the same name.
  const std::string name = fmt::format("rayscope-{}-{}", region, plan.cluster.name);
  return put_policy(aws, name.substr(0, kLongestPolicyName), grants, progress);
}

// Broad policies are not removed, because jobs and other clusters may rely on them.
void warn_of_broad_policies(const Aws& aws, const Progress& progress) {
  std::set<std::string> listed;
  for (const auto& [operation, element] :
       {std::pair{"ListAttachedRolePolicies", "PolicyName"}, {"ListRolePolicies", "member"}}) {
    const auto reply = call_iam(aws, operation, {{"RoleName", kRole}});
    if (reply)
      std::ranges::move(aws::xml_texts(*reply, element), std::inserter(listed, listed.end()));
  }
  std::vector<std::string> broad;
  for (const char* name : {"AmazonEC2FullAccess", "AmazonS3FullAccess",
                           "AmazonSSMManagedInstanceCore", "ray-launcher"}) {
    if (listed.contains(name)) broad.emplace_back(name);
  }
  if (broad.empty()) return;
  progress.warning(
      fmt::format("the role {} also has {}, which neither Ray nor rayscope needs. Once `iam` has "
                  "run for each cluster that uses the role, remove what your jobs do not need.",
                  kRole, join(broad, ", ")));
}

}  // namespace

Result<std::string> least_policy(const std::string& path) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  return policy_document(exporter_grants(plan));
}

Status set_up_role(const std::string& path, const Progress& progress) {
  TRY_ASSIGN(const Plan plan, make_plan(path));
  const Aws aws(plan.cluster.region, kCommandAttempts);
  const bool writes = !progress.dry_run;

  const auto role = call_iam(aws, "GetRole", {{"RoleName", kRole}});
  TRY(unless_missing(role));
  if (!role && writes) {
    TRY(call_iam(aws, "CreateRole",
                 {{"RoleName", kRole},
                  {"AssumeRolePolicyDocument", kTrust},
                  {"Description", kDescription}}));
  }
  progress.item({"role", kRole, role ? "keep" : "create"});
  const bool is_ours = !role || aws::xml_text(*role, "Description") == kDescription;
  TRY(put_policies(aws, plan, is_ours, progress));
  if (role && is_ours) warn_of_broad_policies(aws, progress);

  const auto profile = call_iam(aws, "GetInstanceProfile", {{"InstanceProfileName", kRole}});
  TRY(unless_missing(profile));
  const bool is_linked = profile && !aws::xml_text(*profile, "RoleName").empty();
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
