#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/http/http.h"

// Ray's token authentication.
namespace rayscope {

// From RAY_AUTH_TOKEN, the file RAY_AUTH_TOKEN_PATH, or ~/.ray/auth_token, in that order.
Result<std::string> load_token();

// True if RAY_AUTH_MODE=token.
bool token_mode_requested();

// The Authorization header for `token`; no header if it is empty.
Fields bearer_headers(std::string_view token);

// Whether `authorization` is "Bearer <token>". The token is compared in constant time.
bool bearer_matches(std::string_view authorization, std::string_view token);

// Returns a 401 response if the request has no token, 403 if it has a wrong one, and else nothing.
// As in Ray, the token may come in Authorization, X-Ray-Authorization or a cookie.
std::optional<HttpResponse> check_token(const HttpRequest& request, std::string_view token);

}  // namespace rayscope
