#include "net/token.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <array>

#include "base/system.h"
#include "base/text.h"
#include "net/address.h"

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

std::optional<HttpResponse> check_origin(const HttpRequest& request,
                                         std::span<const std::string> allowed_hosts) {
  const std::string_view host = find_field(request.headers, "Host").value_or("localhost");
  const auto address = parse_address(host, 80);
  const auto is_this_host = [&](const std::string& allowed) {
    return equals_ignoring_case(allowed, address->host);
  };
  const bool is_allowed = address && (is_ip_address(address->host) || is_loopback(address->host) ||
                                      std::ranges::count(allowed_hosts, "*") > 0 ||
                                      std::ranges::any_of(allowed_hosts, is_this_host));
  if (!is_allowed) {
    return text_response(403, fmt::format("Host {} is refused while token authentication is off. "
                                          "Use an IP address, or serve with --allow-host.\n",
                                          quote(host)));
  }
  const auto origin = find_field(request.headers, "Origin");
  if (origin && !equals_ignoring_case(*origin, fmt::format("http://{}", host)) &&
      !equals_ignoring_case(*origin, fmt::format("https://{}", host))) {
    return text_response(403, "Requests from another origin are refused.\n");
  }
  return std::nullopt;
}

bool is_from_browser(const HttpRequest& request) {
  constexpr std::array kBrowserHeaders = {"Origin",
                                          "Referer",
                                          "Sec-Fetch-Dest",
                                          "Sec-Fetch-Mode",
                                          "Sec-Fetch-Site",
                                          "Sec-Fetch-User",
                                          "Access-Control-Request-Headers",
                                          "Access-Control-Request-Method"};
  const auto is_sent = [&](const char* name) {
    return find_field(request.headers, name).has_value();
  };
  return find_field(request.headers, "User-Agent").value_or("").starts_with("Mozilla") ||
         std::ranges::any_of(kBrowserHeaders, is_sent);
}

}  // namespace rayscope
