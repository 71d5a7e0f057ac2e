#include "net/token.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "base/system.h"
#include "base/text.h"

namespace rayscope {
namespace {

constexpr std::string_view kBearer = "Bearer ";

Result<std::string> clean_token(std::string_view text, std::string_view origin) {
  const std::string decoded = decode_saved_text(text);
  text = trim(decoded);
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (text.empty() || !std::ranges::all_of(text, is_printable)) {
    return fail(ErrorKind::Unauthenticated, "{} must hold the token as one line of ASCII text",
                origin);
  }
  return std::string(text);
}

std::optional<std::string> presented_authorization(const HttpRequest& request) {
  for (const char* name : {"Authorization", "X-Ray-Authorization"}) {
    const auto value = find_field(request.headers, name);
    if (value && !value->empty()) return std::string(*value);
  }
  constexpr std::string_view kCookie = "ray-authentication-token=";
  for (std::string_view cookie : split(find_field(request.headers, "Cookie").value_or(""), ';')) {
    cookie = trim(cookie);
    if (cookie.starts_with(kCookie))
      return std::string(kBearer).append(cookie.substr(kCookie.size()));
  }
  return std::nullopt;
}

}  // namespace

Result<std::string> load_token() {
  if (const auto token = env("RAY_AUTH_TOKEN")) return clean_token(*token, "RAY_AUTH_TOKEN");
  const std::string path =
      env("RAY_AUTH_TOKEN_PATH").value_or(env("HOME").value_or("") + "/.ray/auth_token");
  const auto content = read_file(path);
  if (!content) {
    return fail(ErrorKind::Unauthenticated,
                "{}. Set RAY_AUTH_TOKEN to what `ray get-auth-token` prints on the head node",
                content.error().message);
  }
  return clean_token(*content, path);
}

bool token_mode_requested() {
  return equals_ignoring_case(env("RAY_AUTH_MODE").value_or(""), "token");
}

Fields bearer_headers(std::string_view token) {
  if (token.empty()) return {};
  return {{"Authorization", std::string(kBearer).append(token)}};
}

bool bearer_matches(std::string_view authorization, std::string_view token) {
  return authorization.size() == kBearer.size() + token.size() &&
         equals_ignoring_case(authorization.substr(0, kBearer.size()), kBearer) &&
         CRYPTO_memcmp(authorization.data() + kBearer.size(), token.data(), token.size()) == 0;
}

std::optional<HttpResponse> check_token(const HttpRequest& request, std::string_view token) {
  const auto presented = presented_authorization(request);
  if (!presented) {
    HttpResponse refusal =
        text_response(401, "This cluster needs its token: send 'Authorization: Bearer TOKEN'.\n");
    refusal.headers.emplace_back("WWW-Authenticate", "Bearer");
    return refusal;
  }
  if (bearer_matches(*presented, token)) return std::nullopt;
  return text_response(403, "The token is not this cluster's.\n");
}

}  // namespace rayscope
