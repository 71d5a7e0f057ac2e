#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "net/http/http.h"

// What keeps web pages elsewhere from using a server that has no token.
namespace rayscope {

// Which names a port may be called by, beside IP addresses, localhost and those that were allowed.
enum class HostPolicy : std::uint8_t {
  // None.
  Loopback,
  // Any, unless a browser asks. A browser may use those that public DNS cannot serve: one without
  // a dot, or a Kubernetes service's.
  Network,
  Any,
};

HostPolicy host_policy_for(const std::string& listen_host);

// The names in RAYSCOPE_ALLOW_HOSTS.
std::vector<std::string> allowed_hosts_setting();

// The refusal (403) for a request that a web page elsewhere made a browser send, or nothing.
// Host must pass `policy` or be in `allowed_hosts` (* is any), which defeats DNS rebinding, and
// Origin, if present, must be that same host.
std::optional<HttpResponse> check_origin(const HttpRequest& request, HostPolicy policy,
                                         std::span<const std::string> allowed_hosts);

bool is_from_browser(const HttpRequest& request);

}  // namespace rayscope
