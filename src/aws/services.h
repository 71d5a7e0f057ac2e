#pragma once

#include <cstdint>

#include "aws/endpoint.h"

// The services that rayscope calls, and where each is.
namespace rayscope::aws {

enum class Service : std::uint8_t { Logs, Monitoring, Ssm, Iam, Sts, S3 };

struct ServiceSpec {
  Service service;
  std::string_view name;          // in hosts and signatures
  const char* url_variable;       // the environment variable that overrides its URL
  std::string_view json_version;  // empty for the Query protocol
  std::string_view api;           // the X-Amz-Target prefix for JSON, or the API version for Query
};

const ServiceSpec& spec_of(Service service);

std::string signing_region(Service service, const std::string& region);

// Chooses the endpoint as AWS's SDKs do. A URL in the environment or the profile comes first.
// Otherwise it is the region's host, in its FIPS or dual-stack form if the settings ask for that.
Result<Endpoint> endpoint_of(Service service, const std::string& region);

}  // namespace rayscope::aws
