#include "agent/agent_auth.h"

#include <algorithm>
#include <array>

#include "base/system.h"
#include "net/http/origin.h"
#include "net/token.h"

namespace rayscope {

Result<Credentials> load_agent_credentials(const AgentOptions& options) {
  Credentials credentials;
  TRY_ASSIGN(credentials.tls, load_tls_files());
  if (env("RAY_AUTH_MODE") ? token_mode_requested() : options.dialect().agent_requires_token) {
    const auto token = load_token();
    if (!token) {
      return fail(ErrorKind::Unauthenticated, "This node needs a token: {}.",
                  token.error().message);
    }
    credentials.token = *token;
  }
  return credentials;
}

std::string metrics_token(const AgentOptions& options, const Credentials& credentials) {
  return options.dialect().agent_requires_token && !env_flag("RAY_AUTH_SKIP_METRICS")
             ? credentials.token
             : "";
}

std::optional<HttpResponse> refuse_without_token(const HttpRequest& request,
                                                 std::string_view token) {
  return token.empty() ? std::nullopt : check_token(request, token);
}

std::optional<HttpResponse> refuse_browser(const HttpRequest& request) {
  if (is_from_browser(request)) {
    return text_response(403, "The node agent does not answer browsers. Use the dashboard.\n");
  }
  return {};
}

}  // namespace rayscope
