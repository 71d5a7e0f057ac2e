#pragma once

#include <mutex>

#include "base/clock.h"
#include "cloudwatch/aws/signing.h"

namespace rayscope::cloudwatch {

// Keys from the environment, a profile, a web identity, the container or the instance's role: the
// first that is set up. They are renewed before they expire. Safe to use from any thread.
class CredentialChain {
 public:
  Result<Keys> keys(const std::string& region);
  // After AWS has refused the keys.
  void renew_soon();

 private:
  std::mutex mutex_;
  Result<Keys> keys_ = Error{};
  Deadline next_look_;
  Deadline last_look_;
};

// From AWS_REGION, AWS_DEFAULT_REGION, the profile or the instance.
Result<std::string> default_region();

}  // namespace rayscope::cloudwatch
