#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "net/http/http.h"

// Protects a server that has no token against cross-site requests and DNS rebinding.
namespace rayscope {

// Which names the Host header may hold. IP addresses, localhost and the names that the user has
// allowed always pass.
enum class HostPolicy : std::uint8_t {
  // No other name passes.
  Loopback,
  // Programs may use any name. Browsers may use only names that public DNS cannot serve: those
  // without a dot, and those of Kubernetes services.
  Network,
  // Every name passes.
  Any,
};

HostPolicy host_policy_for(const std::string& listen_host);

// The names in RAYSCOPE_ALLOW_HOSTS.
std::vector<std::string> allowed_hosts_setting();

// Returns a 403 response if the request may come from another site's page, and otherwise nothing.
// Host must pass `policy` or be in `allowed_hosts`, where * allows any name. Origin, if present,
// must be the same as Host.
std::optional<HttpResponse> check_origin(const HttpRequest& request, HostPolicy policy,
                                         std::span<const std::string> allowed_hosts);

bool is_from_browser(const HttpRequest& request);

}  // namespace rayscope
