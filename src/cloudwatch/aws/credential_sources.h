#pragma once

#include "base/result.h"
#include "cloudwatch/aws/keys.h"

namespace rayscope::cloudwatch {

// Gets keys from the first source that is set up: the environment, a profile, a web identity, the
// container or the instance's role. This may call AWS or run a program, and so may take minutes.
Result<Keys> find_keys(const std::string& region);

// From AWS_REGION, AWS_DEFAULT_REGION, the profile or the instance, in that order.
Result<std::string> default_region();

}  // namespace rayscope::cloudwatch
