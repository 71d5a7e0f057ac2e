#pragma once

#include "cli/client/api_client.h"
#include "cli/command.h"

namespace rayscope {

// Appends to `own` the options that say which cluster to ask, and how.
std::vector<Option> with_connection_options(std::vector<Option> own);

// Connects to the cluster's server if it has one. Otherwise this process reads the cluster itself.
Result<ApiClient> connect(const Arguments& arguments, std::string_view default_timeout = "");

// Opens what --history names. A run of an archive may take longer than `timeout` to download.
Result<std::shared_ptr<StateService>> open_recorded_run(const std::string& typed, Millis timeout);

bool shows_env_vars(const Arguments& arguments);

// Prints an answer's warnings on stderr, and its age if it is not current.
void print_notes(const Json& answer);

}  // namespace rayscope
