#pragma once

#include "cloudwatch/aws/endpoint.h"

namespace rayscope::cloudwatch {

// A short session with EC2's instance metadata service.
class InstanceMetadata {
 public:
  // Fails off EC2, within a few seconds, and at once under AWS_EC2_METADATA_DISABLED.
  static Result<InstanceMetadata> open();

  // `path` is below /latest/meta-data/.
  Result<std::string> get(std::string_view path) const;

 private:
  Endpoint endpoint_;
  std::string token_;
};

}  // namespace rayscope::cloudwatch
