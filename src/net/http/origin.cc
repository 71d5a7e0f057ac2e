#include "net/http/origin.h"

#include <algorithm>
#include <array>

#include "base/system.h"
#include "base/text.h"
#include "net/address.h"

namespace rayscope {
namespace {

// Over plain HTTP, a page can make a same-origin request without Origin or Referer, and some
// browsers let it choose the User-Agent. Such a request still carries Accept-Language.
bool may_be_browser(const HttpRequest& request) {
  return is_from_browser(request) || find_field(request.headers, "Accept-Language");
}

bool is_private_name(std::string_view name) {
  return name.find('.') == std::string_view::npos || name.ends_with(".svc") ||
         name.ends_with(".svc.cluster.local");
}

bool is_known_host(std::string_view host, HostPolicy policy,
                   std::span<const std::string> allowed_hosts) {
  const auto address = parse_address(host, 80);
  if (!address) return false;
  std::string name = to_lower(address->host);
  if (name.ends_with('.')) name.pop_back();
  const auto allows = [&](const std::string& allowed) {
    return allowed == "*" || equals_ignoring_case(allowed, name);
  };
  return is_ip_address(name) || is_loopback(name) || std::ranges::any_of(allowed_hosts, allows) ||
         (policy == HostPolicy::Network && is_private_name(name));
}

}  // namespace

HostPolicy host_policy_for(const std::string& listen_host) {
  return is_loopback(listen_host) ? HostPolicy::Loopback : HostPolicy::Network;
}

std::vector<std::string> allowed_hosts_setting() {
  std::vector<std::string> names;
  if (const auto typed = env("RAYSCOPE_ALLOW_HOSTS")) {
    for (const std::string_view name : split(*typed, ',')) names.emplace_back(trim(name));
  }
  return names;
}

std::optional<HttpResponse> check_origin(const HttpRequest& request, HostPolicy policy,
                                         std::span<const std::string> allowed_hosts) {
  const std::string_view host = find_field(request.headers, "Host").value_or("localhost");
  const bool takes_any_host =
      policy == HostPolicy::Any || (policy == HostPolicy::Network && !may_be_browser(request));
  if (!takes_any_host && !is_known_host(host, policy, allowed_hosts)) {
    return text_response(
        403, fmt::format("Host {} is refused while token authentication is off. Use an IP address, "
                         "or put the name in RAYSCOPE_ALLOW_HOSTS where the node starts "
                         "(--allow-host for `rayscope serve`).\n",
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
