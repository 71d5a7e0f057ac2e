#pragma once

#include "aws/endpoint.h"

namespace rayscope::aws {

// A short session with EC2's instance metadata service (IMDS). It never uses a proxy.
class InstanceMetadata {
 public:
  // Fails within a few seconds outside EC2, and at once if AWS_EC2_METADATA_DISABLED is set.
  static Result<InstanceMetadata> open();

  // `path` is below /latest/meta-data/.
  Result<std::string> get(std::string_view path) const;

 private:
  Endpoint endpoint_;
  std::string token_;
};

}  // namespace rayscope::aws
