#pragma once

#include <array>
#include <string_view>

namespace rayscope::aws {

// A group of regions with its own accounts, ARNs and domains.
struct Partition {
  std::string_view name;  // as in an ARN
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view dual_stack_domain;
  // IAM runs in one region of each partition, and its host names follow no pattern. They are listed
  // without the domain, in this order: plain, dual-stack, FIPS, and FIPS with dual-stack.
  std::string_view iam_region;
  std::array<std::string_view, 4> iam_hosts;
};

const Partition& partition_of(std::string_view region);

}  // namespace rayscope::aws
