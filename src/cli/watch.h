#pragma once

#include "cli/client/api_client.h"
#include "cli/command.h"

namespace rayscope {

std::vector<Option> with_watch_options(std::vector<Option> own);

// Connects and runs `show` once, or with --watch repeatedly. After its first answer, a watch
// survives errors and reconnects, so it also finds a cluster that was restarted.
Result<int> show_or_watch(const Arguments& arguments,
                          const std::function<Result<int>(const ApiClient&)>& show);

}  // namespace rayscope
