#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "net/http/http.h"

namespace rayscope::cloudwatch {

struct Keys {
  std::string id;
  std::string secret;
  std::string token;            // empty for long-lived keys
  std::int64_t expires_ms = 0;  // Unix time; 0 if not known
};

// Adds the headers of Signature Version 4, which cover all others. `request` must have its Host,
// and no query.
void sign(HttpRequest& request, const Keys& keys, std::string_view region, std::string_view service,
          std::int64_t now_ms);

}  // namespace rayscope::cloudwatch
