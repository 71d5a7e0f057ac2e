#include "net/address.h"

#include <arpa/inet.h>

#include "base/text.h"

namespace rayscope {

std::string Address::to_string() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Result<Address> parse_address(std::string_view text, int default_port) {
  std::string_view host = text;
  std::int64_t port = default_port;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    port = parse_int(text.substr(colon + 1)).value_or(0);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/ \t\r\n@") != std::string_view::npos || port < 1 ||
      port > 65535) {
    return invalid("{} is not an address. Write HOST:PORT, such as 127.0.0.1:6379.", quote(text));
  }
  return Address{std::string(host), static_cast<int>(port)};
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

bool is_loopback(const std::string& host) {
  return equals_ignoring_case(host, "localhost") || host == "::1" ||
         (host.starts_with("127.") && is_ip_address(host));
}

bool is_wildcard(std::string_view host) {
  return host == "0.0.0.0" || host == "::";
}

}  // namespace rayscope
