#include "aws/services.h"

#include <algorithm>
#include <array>

#include "aws/partition.h"
#include "aws/profiles.h"
#include "base/system.h"
#include "base/text.h"

namespace rayscope::aws {
namespace {

constexpr std::array<ServiceSpec, 6> kServices{{
    {Service::Logs, "logs", "AWS_ENDPOINT_URL_CLOUDWATCH_LOGS", "1.1", "Logs_20140328"},
    {Service::Monitoring, "monitoring", "AWS_ENDPOINT_URL_CLOUDWATCH", "1.0",
     "GraniteServiceVersion20100801"},
    {Service::Ssm, "ssm", "AWS_ENDPOINT_URL_SSM", "1.1", "AmazonSSM"},
    {Service::Iam, "iam", "AWS_ENDPOINT_URL_IAM", "", "2010-05-08"},
    {Service::Sts, "sts", "AWS_ENDPOINT_URL_STS", "", "2011-06-15"},
    {Service::S3, "s3", "AWS_ENDPOINT_URL_S3", "", ""},
}};

// Like the SDKs, this ignores files that it may not read, but not files that are malformed.
Result<Profile> current_profile() {
  auto profiles = load_profiles();
  if (profiles) return (*profiles)[selected_profile()];
  if (profiles.error().kind == ErrorKind::Unsupported) return profiles.error();
  return Profile();
}

// The environment variable, which is `key` in capitals after AWS_, overrides the profile.
Result<bool> read_flag(const Profile& profile, const std::string& key) {
  const std::string variable = "AWS_" + to_upper(key);
  const auto from_env = env(variable.c_str());
  if (!from_env && !profile.contains(key)) return false;
  const std::string& text = from_env ? *from_env : profile.at(key);
  if (const auto flag = parse_bool(trim(text))) return *flag;
  return fail(ErrorKind::Unsupported, "{} takes true or false, not {}",
              from_env ? variable : "the AWS profile's " + key, quote(text));
}

Result<Endpoint> configured_endpoint(std::string_view setting, std::string_view url) {
  auto endpoint = Endpoint::parse(url);
  if (!endpoint) return fail(ErrorKind::Unsupported, "{}: {}", setting, endpoint.error().message);
  endpoint->is_configured = true;
  return endpoint;
}

std::string host_of(Service service, const std::string& region, bool fips, bool dual_stack) {
  const Partition& partition = partition_of(region);
  if (service == Service::S3) {
    return fmt::format("s3{}{}.{}.{}", fips ? "-fips" : "", dual_stack ? ".dualstack" : "", region,
                       partition.domain);
  }
  const std::string_view domain = dual_stack ? partition.dual_stack_domain : partition.domain;
  if (service == Service::Iam) {
    return fmt::format("{}.{}", partition.iam_hosts.at((fips ? 2 : 0) + (dual_stack ? 1 : 0)),
                       domain);
  }
  const bool plain_host_is_fips =
      partition.name == "aws-us-gov" && (!dual_stack || service == Service::Monitoring);
  return fmt::format("{}{}.{}.{}", spec_of(service).name,
                     fips && !plain_host_is_fips ? "-fips" : "", region, domain);
}

}  // namespace

const ServiceSpec& spec_of(Service service) {
  return *std::ranges::find(kServices, service, &ServiceSpec::service);
}

std::string signing_region(Service service, const std::string& region) {
  return service == Service::Iam ? std::string(partition_of(region).iam_region) : region;
}

Result<Endpoint> endpoint_of(Service service, const std::string& region) {
  TRY_ASSIGN(const Profile profile, current_profile());
  TRY_ASSIGN(const bool ignores_urls, read_flag(profile, "ignore_configured_endpoint_urls"));
  if (!ignores_urls) {
    for (const char* variable : {spec_of(service).url_variable, "AWS_ENDPOINT_URL"}) {
      if (const auto url = env(variable)) return configured_endpoint(variable, *url);
    }
    if (const auto url = profile.find("endpoint_url"); url != profile.end()) {
      return configured_endpoint("the AWS profile's endpoint_url", url->second);
    }
  }
  TRY_ASSIGN(const bool fips, read_flag(profile, "use_fips_endpoint"));
  TRY_ASSIGN(const bool dual_stack, read_flag(profile, "use_dualstack_endpoint"));
  return Endpoint::parse("https://" + host_of(service, region, fips, dual_stack));
}

}  // namespace rayscope::aws
