#pragma once

#include <cstdint>
#include <string>

namespace rayscope::aws {

// An AWS access key.
struct Keys {
  std::string id;
  std::string secret;
  std::string token;            // the session token; empty for long-lived keys
  std::int64_t expires_ms = 0;  // Unix time; 0 if not known
  bool are_from_instance = false;
};

}  // namespace rayscope::aws
