#pragma once

#include "cli/client/api_client.h"
#include "cli/command.h"

namespace rayscope {

std::vector<Option> with_watch_options(std::vector<Option> own);

// Connects and runs `show`: once, or with --watch until it is interrupted. A watch that has begun
// outlasts the cluster, and finds the next one.
Result<int> show_or_watch(const Arguments& arguments,
                          const std::function<Result<int>(const ApiClient&)>& show);

}  // namespace rayscope
