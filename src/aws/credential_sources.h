#pragma once

#include "aws/keys.h"
#include "base/result.h"

namespace rayscope::aws {

// Gets keys from the first source that is set up: the environment, a profile, a web identity, the
// container or the instance's role. This may call AWS or run a program, and so may take minutes.
Result<Keys> find_keys(const std::string& region, bool may_ask_instance);

// From AWS_REGION, AWS_DEFAULT_REGION or the profile, in that order. Empty if none has it.
Result<std::string> configured_region();
// That region, or else the instance's.
Result<std::string> default_region();

}  // namespace rayscope::aws
