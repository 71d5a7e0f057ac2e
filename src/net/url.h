#pragma once

#include "net/address.h"

namespace rayscope {

struct Url {
  bool is_secure = true;
  Address server;
  std::string authority;    // the host and port as they were written
  std::string target;       // the path and query
  std::string credentials;  // "USER:PASSWORD", or empty
};

// Takes http and https. The error quotes the URL, which may be a secret.
Result<Url> parse_url(std::string_view text);

}  // namespace rayscope
