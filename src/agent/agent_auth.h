#pragma once

#include <optional>

#include "agent/agent_options.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_channel.h"

// Decides who may call the agent. The rules are those of the Ray version that started it.
namespace rayscope {

// Reads only the environment and files, so that the agent can listen without waiting for the GCS.
Result<Credentials> load_agent_credentials(const AgentOptions& options);

// The token that /metrics requires, or an empty string if it requires none.
std::string metrics_token(const AgentOptions& options, const Credentials& credentials);

// Returns an error response if the request lacks `token`. An empty `token` allows every request.
std::optional<HttpResponse> refuse_without_token(const HttpRequest& request,
                                                 std::string_view token);

// Returns an error response if a browser sent the request. Only Ray's processes need the agent.
std::optional<HttpResponse> refuse_browser(const HttpRequest& request);

}  // namespace rayscope
