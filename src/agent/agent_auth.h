#pragma once

#include <optional>

#include "agent/agent_options.h"
#include "net/http/http.h"
#include "ray/rpc/rpc_channel.h"

// Who may call the agent, by the rules of the Ray version that started it.
namespace rayscope {

// Asks no other process, so that the agent can listen at once.
Result<Credentials> load_agent_credentials(const AgentOptions& options);

// The token that /metrics wants; empty if it is open.
std::string metrics_token(const AgentOptions& options, const Credentials& credentials);

// Refuses nothing if `token` is empty.
std::optional<HttpResponse> refuse_without_token(const HttpRequest& request,
                                                 std::string_view token);

// The refusal for a request that a browser sent. Only Ray's own processes call the agent.
std::optional<HttpResponse> refuse_browser(const HttpRequest& request);

}  // namespace rayscope
