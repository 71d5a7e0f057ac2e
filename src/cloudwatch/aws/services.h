#pragma once

#include <cstdint>

#include "cloudwatch/aws/endpoint.h"

// The services that rayscope calls, and where each is.
namespace rayscope::cloudwatch {

enum class Service : std::uint8_t { Logs, Monitoring, Ssm, Iam, Sts };

struct ServiceSpec {
  std::string_view name;  // in hosts and signatures
  const char* url_variable;
  std::string_view json_version;  // empty for the Query protocol
  std::string_view api;
};

const ServiceSpec& spec_of(Service service);

std::string signing_region(Service service, const std::string& region);

// As AWS's SDKs choose it: a URL from the environment or the profile, else the region's host, with
// FIPS and dual-stack if either asks for them.
Result<Endpoint> endpoint_of(Service service, const std::string& region);

}  // namespace rayscope::cloudwatch
