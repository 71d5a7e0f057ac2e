#include "aws/partition.h"

#include <algorithm>

namespace rayscope::aws {
namespace {

// A test compares these with botocore's endpoint rules. The last entry matches any other region.
// clang-format off
constexpr auto kPartitions = std::to_array<Partition>({
    {"aws-cn", "cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn",
     "cn-north-1", {"iam.cn-north-1", "iam.global", "iam-fips", "iam-fips"}},
    {"aws-eusc", "eusc-", "amazonaws.eu", "api.amazonwebservices.eu",
     "eusc-de-east-1", {"iam.eusc-de-east-1", "iam.global", "iam-fips", "iam-fips"}},
    {"aws-iso", "us-iso-", "c2s.ic.gov", "api.aws.ic.gov",
     "us-iso-east-1", {"iam.us-iso-east-1", "iam", "iam-fips.us-iso-east-1", "iam-fips"}},
    {"aws-iso-b", "us-isob-", "sc2s.sgov.gov", "api.aws.scloud",
     "us-isob-east-1", {"iam.us-isob-east-1", "iam", "iam-fips.us-isob-east-1", "iam-fips"}},
    {"aws-iso-e", "eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk",
     "eu-isoe-west-1", {"iam.eu-isoe-west-1", "iam", "iam-fips", "iam-fips"}},
    {"aws-iso-f", "us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov",
     "us-isof-south-1", {"iam.us-isof-south-1", "iam", "iam-fips", "iam-fips"}},
    {"aws-us-gov", "us-gov-", "amazonaws.com", "api.aws",
     "us-gov-west-1", {"iam.us-gov", "iam.us-gov", "iam.us-gov", "iam.us-gov"}},
    {"aws", "", "amazonaws.com", "api.aws",
     "us-east-1", {"iam", "iam.global", "iam-fips", "iam-fips.global"}},
});
// clang-format on

}  // namespace

const Partition& partition_of(std::string_view region) {
  return *std::ranges::find_if(kPartitions, [&](const Partition& partition) {
    return region.starts_with(partition.region_prefix);
  });
}

}  // namespace rayscope::aws
