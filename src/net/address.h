#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace rayscope {

struct Address {
  std::string host;  // a name or an IP address, without brackets
  int port = 0;

  std::string to_string() const;
  bool operator==(const Address&) const = default;
};

// Reads "HOST:PORT" or "[IPV6]:PORT". The port may be left out if there is a `default_port`.
Result<Address> parse_address(std::string_view text, int default_port = 0);

bool is_ip_address(const std::string& host);
bool is_loopback(const std::string& host);
bool is_wildcard(std::string_view host);

}  // namespace rayscope
