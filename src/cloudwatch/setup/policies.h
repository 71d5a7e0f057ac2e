#pragma once

#include "cloudwatch/setup/plan.h"

// What a cluster's nodes may do in AWS.
namespace rayscope::cloudwatch {

inline constexpr const char* kRole = "ray-autoscaler-cloudwatch-v1";

// One Allow statement of a policy. It is left out if it has no resources.
struct Grant {
  std::vector<std::string> actions;
  std::vector<std::string> resources;
  std::string condition_key;  // empty, or a key that must match one of the values
  std::vector<std::string> condition_values;
};
using Grants = std::vector<Grant>;

// For rayscope's agents and `apply`.
Grants exporter_grants(const Plan& plan);

// For Ray's autoscaler on the head: to launch, stop and end the instances of this cluster alone.
Grants autoscaler_grants(const Plan& plan);

// What the autoscaler of every cluster also needs. It is stored once, as a role has 10 KB for all
// of its policies.
Grants common_autoscaler_grants(std::string_view region);

// The same for Ray's own integration, which drives Amazon's agent through Systems Manager.
Grants common_integration_grants(std::string_view region);

std::string policy_document(const Grants& grants);

}  // namespace rayscope::cloudwatch
